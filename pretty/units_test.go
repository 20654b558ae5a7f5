package pretty_test

import (
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/pretty"
)

func TestDuration(t *testing.T) {
	for ns, want := range map[time.Duration]string{
		0:              "0.000us",
		999:            "0.999us",
		1_000_000:      "1000.000us",
		1_000_001:      "1.000ms",
		1_999_999:      "1.999ms",
		1e9:            "1000.000ms",
		1e9 + 1:        "1.000s",
		61_005_000_000: "61.005s",
		-1_999_999:     "-1.999ms",
		math.MaxInt64:  "9223372036.854s",
		math.MinInt64:  "-9223372036.854s",
	} {
		assert.Equal(t, want, pretty.Duration(ns))
	}
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		`load <a> "b" C:\dir`: `load <a> "b" C:\dir`,
		"größe 型検査 \ufffd":    "größe 型検査 \ufffd",
		"👩\u200d💻":            "👩\u200d💻",
		"a\nb\r\t":            `a\nb\r\t`,
		"\x1b[2J\x7f\u009b":   `\x1b[2J\x7f\u009b`,
		"a\u202eb\u2028":      `a\u202eb\u2028`,
		"\xffa\xe2\x82":       `\xffa\xe2\x82`,
	} {
		assert.Equal(t, want, pretty.Text(text))
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b\xffé\u0085")
	f.Fuzz(func(t *testing.T, s string) {
		safe := pretty.Text(s)
		assert.True(t, utf8.ValidString(safe))
		assert.False(t, strings.ContainsFunc(safe, unicode.IsControl))
		assert.Equal(t, safe, pretty.Text(safe))
	})
}
