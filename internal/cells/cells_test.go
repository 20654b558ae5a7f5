package cells_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/cells"
)

// cell returns a table whose only row is s and 1.
func cell(t *testing.T, f, s string) []byte {
	var b bytes.Buffer
	w := cells.NewWriter(&b, f, "name", "n")
	w.Text(s)
	w.Int(1)
	require.NoError(t, w.Close())
	return b.Bytes()
}

func TestCSVKeepsNamesAsText(t *testing.T) {
	for name, want := range map[string]string{
		"a-b = c":                "a-b = c",
		"'tis":                   "'tis",
		"a,\"b\"\n\tc":           "\"a,\"\"b\"\"\n\tc\"",
		"a;=1+1":                 `"a;=1+1"`,
		"=1+1":                   "'=1+1",
		"'=1+1":                  "''=1+1",
		"+A1":                    "'+A1",
		"-O2":                    "'-O2",
		" \t=A1":                 "\"' \t=A1\"",
		"\r=A1":                  `"'\r=A1"`,
		"＝A1":                    "'＝A1",
		"@SUM(A1)":               "'@SUM(A1)",
		"@f(1)//x":               "'@f(1)//x",
		"@bazel_tools//tools:sh": "@bazel_tools//tools:sh",
		"\x1b[2J\xff":            `\x1b[2J\xff`,
	} {
		assert.Equal(t, "name,n\n"+want+",1\n", string(cell(t, "csv", name)))
	}
}

func FuzzText(f *testing.F) {
	f.Add("=a,\"b\"\r\n\x1b\xff\u009b\U000e0001😀\\")
	f.Fuzz(func(t *testing.T, s string) {
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		text := cell(t, "csv", s)
		assert.False(t, bytes.ContainsFunc(text, steers))
		records, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		require.NoError(t, err)
		require.Len(t, records, 2)
		assert.NotRegexp(t, `^\s*[=+-]`, records[1][0])

		text = cell(t, "json", s)
		assert.False(t, bytes.ContainsFunc(text, steers))
		var rows []struct{ Name string }
		require.NoError(t, json.Unmarshal(text, &rows))
		assert.Equal(t, string([]rune(s)), rows[0].Name)
	})
}

func TestWriter(t *testing.T) {
	var b strings.Builder
	require.NoError(t, cells.NewWriter(&b, "json", "a").Close())
	assert.Equal(t, "[]\n", b.String())

	b.Reset()
	w := cells.NewWriter(&b, "json", "a", "b")
	for _, v := range []float64{1.0 / 3, -1234.6, math.NaN(), math.Inf(1), -1e-9, 1e19} {
		w.Float(v)
	}
	require.NoError(t, w.Close())
	assert.Equal(t, `[
{"a":0.333,"b":-1235},
{"a":null,"b":null},
{"a":0,"b":10000000000000000000}
]
`, b.String())

	w = cells.NewWriter(&b, "csv", "a", "b")
	w.Int(1)
	assert.ErrorContains(t, w.Close(), "lacks some of its 2 cells")
	assert.ErrorContains(t, cells.NewWriter(&b, "xml", "a").Close(), `"xml"`)
}

func TestPath(t *testing.T) {
	assert.Equal(t, `a\/b\\/whole`, cells.Path(`a/b\`, "whole"))
}
