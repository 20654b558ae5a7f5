package report

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// AppendDuration appends nanoseconds with three decimals, cut and not rounded: in
// s above one second, in ms above one millisecond, and otherwise in us.
func AppendDuration(b []byte, sum labels.Sum) []byte {
	if sum.High < 0 {
		b, sum = append(b, '-'), labels.Sum{}.Sub(sum)
	}
	n, unit := sum.Low, "us"
	switch {
	case sum.High > 0:
		n, _ = bits.Div64(uint64(sum.High)%1e6, n, 1e6) // good for 500 million years
		unit = "s"
	case n > 1e9:
		n, unit = n/1e6, "s"
	case n > 1e6:
		n, unit = n/1e3, "ms"
	}
	b = strconv.AppendUint(b, n/1000, 10)
	b = append(b, '.', '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	return append(b, unit...)
}

// Amount formats a value in any unit.
func Amount(unit labels.Unit, v labels.Sum) string {
	return string(AppendAmount(make([]byte, 0, 24), unit, v))
}

// AppendAmount appends a value in any unit. From 1000 up, bytes are rounded to one
// decimal of kB, MB, GB or TB.
func AppendAmount(b []byte, unit labels.Unit, v labels.Sum) []byte {
	switch unit {
	case labels.Nanoseconds:
		return AppendDuration(b, v)
	case labels.Bytes:
		size, prefixes := v.Float64(), "kMGT"
		if math.Abs(size) < 1000 {
			return append(v.Append(b), 'B')
		}
		for size /= 1000; math.Abs(size) >= 999.95 && len(prefixes) > 1; size /= 1000 {
			prefixes = prefixes[1:]
		}
		return append(strconv.AppendFloat(b, size, 'f', 1, 64), prefixes[0], 'B')
	}
	return v.Append(b)
}

// PerIteration is like [Amount] for what one iteration took. Under 1000 it has decimals,
// since that may be a fraction of a nanosecond or of an allocation.
func PerIteration(unit labels.Unit, v float64) string {
	if math.Abs(v) >= 1000 {
		return Amount(unit, Rounded(math.Trunc(v)))
	}
	return strconv.FormatFloat(v, 'f', 3, 64) + map[labels.Unit]string{labels.Nanoseconds: "ns", labels.Bytes: "B"}[unit]
}

// Path joins names for a reader: with "/", or with " > " if a name has a slash of its
// own. The middle of a long path is left out. The result has yet to pass through [Text].
func Path(names []string) string {
	if n := len(names); n > 12 {
		names = slices.Concat(names[:3], []string{"(" + strconv.Itoa(n-9) + " more)"}, names[n-6:])
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "/") }) {
		return strings.Join(names, " > ")
	}
	return strings.Join(names, "/")
}

// Percent formats a share, or gives "-" for one of nothing.
func Percent(part, whole float64) string { return string(AppendPercent(nil, part, whole)) }

// AppendPercent appends what [Percent] returns.
func AppendPercent(b []byte, part, whole float64) []byte {
	switch {
	case whole <= 0:
		return append(b, '-')
	case part >= 0 && part < whole/2500: // most rows of a long table, and the slowest to format
		return append(b, "0.0%"...)
	}
	return append(strconv.AppendFloat(b, 100*part/whole, 'f', 1, 64), '%')
}

// Note formats a note as "COUNT TEXT: NAME", less the parts that it lacks. The
// result has yet to pass through [Text].
func Note(n labels.Note) string {
	text := n.Text
	if n.Count == 1 {
		text = cmp.Or(n.Singular, text)
	}
	if n.Count != 0 {
		text = strconv.FormatInt(n.Count, 10) + " " + text
	}
	if n.Name != "" {
		text += ": " + n.Name
	}
	return text
}

// Gauge formats a gauge's last reading, and its highest if that differs.
func Gauge(g tree.Gauge) string {
	unit := labels.Count
	if strings.HasSuffix(g.Name, "_ns") {
		unit = labels.Nanoseconds
	} else if strings.HasSuffix(g.Name, "_bytes") {
		unit = labels.Bytes
	}
	text := Amount(unit, labels.SumOf(g.Last))
	if g.Max != g.Last {
		text += " (max " + Amount(unit, labels.SumOf(g.Max)) + ")"
	}
	return text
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

// Label is Text for a name, quoted where it would vanish or pass for indentation.
func Label(name string) string {
	if name == "" || strings.HasPrefix(name, " ") {
		return `"` + Text(name) + `"`
	}
	return Text(name)
}

// Duration is [Amount] for a time.
func Duration(nanoseconds int64) string { return Amount(labels.Nanoseconds, labels.SumOf(nanoseconds)) }
