package pretty

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/timingview/timingview/labels"
)

const unknown = "-"

// Duration formats d with three decimals, cut and not rounded: in s above one
// second, in ms above one millisecond, and otherwise in us.
func Duration(d time.Duration) string { return style{}.duration(int64(d)) }

func (s style) duration(ns int64) string {
	var b [24]byte
	return string(s.appendDuration(b[:0], ns))
}

func (s style) appendDuration(b []byte, ns int64) []byte {
	if s.nanoseconds {
		return strconv.AppendInt(b, ns, 10)
	}
	n, unit := uint64(ns), "us"
	if ns < 0 {
		b, n = append(b, '-'), -n
	}
	switch {
	case n > 1e9:
		n, unit = n/1e6, "s"
	case n > 1e6:
		n, unit = n/1e3, "ms"
	}
	b = strconv.AppendUint(b, n/1000, 10)
	b = append(b, '.', '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	return append(b, unit...)
}

// amount formats a value of a metric.
func (s style) amount(m labels.Metric, v int64) string {
	if m.Unit() == labels.Nanoseconds {
		return s.duration(v)
	}
	return strconv.FormatInt(v, 10)
}

// total formats a metric's sum. One that misses some spans is a lower bound.
func (s style) total(m labels.Metric, v int64, partial bool) string {
	if partial {
		return ">=" + s.amount(m, v)
	}
	return s.amount(m, v)
}

func percent(part, whole int64) string {
	if whole <= 0 {
		return unknown
	}
	return strconv.FormatFloat(100*float64(part)/float64(whole), 'f', 1, 64) + "%"
}

// Text makes s safe to print on one line of a terminal. Control characters,
// characters that reorder text and invalid UTF-8 become Go escapes such as \n
// and \x1b. Everything else, backslashes included, is unchanged.
func Text(s string) string {
	var b []byte
	copied := 0
	for i := 0; i < len(s); {
		if s[i] >= ' ' && s[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		joiner := r == '\u200c' || r == '\u200d' // part of ordinary words and emoji
		if size == 1 || !strconv.IsGraphic(r) && !joiner {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			b = append(append(b, s[copied:i]...), quoted[1:len(quoted)-1]...)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return string(append(b, s[copied:]...))
}

// label is Text for a name, quoted where it would vanish or pass for indentation.
func label(name string) string {
	if name == "" || strings.HasPrefix(name, " ") {
		return `"` + Text(name) + `"`
	}
	return Text(name)
}
