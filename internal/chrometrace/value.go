package chrometrace

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxTime bounds every time read, so that sums and differences of two cannot
// overflow. As an epoch timestamp it is in the year 2116.
const maxTime = 1<<62 - 1

// nanoseconds converts a JSON number of microseconds, or a string that holds
// one. It works on the digits, since a float64 has steps of 250 ns at an epoch
// timestamp, and rounds half away from zero.
func nanoseconds(text []byte) (ns int64, ok bool) {
	// Nearly all times are short, with at most three decimals and nothing else.
	point := len(text)
	for i, c := range text {
		switch {
		case c-'0' <= 9 && i-point <= 3:
			ns = ns*10 + int64(c-'0')
		case c == '.' && i > 0 && point == len(text):
			point = i
		default:
			return roundedNanoseconds(text)
		}
	}
	if point == 0 || point > 15 {
		return roundedNanoseconds(text)
	}
	return ns * [...]int64{1000, 1000, 100, 10, 1}[len(text)-point], true
}

func roundedNanoseconds(text []byte) (ns int64, ok bool) {
	if len(text) > 2 && text[0] == '"' {
		text = text[1 : len(text)-1]
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole, text := cutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	keep := len(whole) + 3 // how many digits are above the nanosecond's point
	if len(text) > 0 {
		exponent, err := strconv.ParseInt(string(text[1:]), 10, 16)
		if err != nil || text[0] != 'e' && text[0] != 'E' {
			return 0, false
		}
		keep += int(exponent)
	}
	for _, digits := range [2][]byte{whole, fraction} {
		for _, c := range digits {
			switch {
			case keep > 0 && ns > maxTime/10:
				return 0, false
			case keep > 0:
				ns = ns*10 + int64(c-'0')
			case keep == 0 && c >= '5':
				ns++
			}
			keep--
		}
	}
	for ; keep > 0 && ns != 0; keep-- {
		if ns > maxTime/10 {
			return 0, false
		}
		ns *= 10
	}
	ok = len(whole) > 0 && ns <= maxTime
	if negative {
		ns = -ns
	}
	return ns, ok
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// integer converts a JSON number that is a whole int64.
func integer(text []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil
}

// unquote returns the text of a JSON string, and "" for any other value.
func unquote(text []byte) string {
	if len(text) < 2 || text[0] != '"' {
		return ""
	}
	return unescape(text[1 : len(text)-1])
}

// What may follow a backslash, besides a u and four digits.
const (
	allEscapes   = `"\/bfnrt`
	quoteEscapes = `"`
)

// unescape resolves JSON's escapes, and replaces invalid UTF-8. One backslash that
// starts no escape shows that the others do not either, as in a Windows path that
// was written raw.
func unescape(text []byte) string {
	switch {
	case bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text):
		return string(text)
	case hasBadEscape(text):
		return decode(text, quoteEscapes)
	}
	return decode(text, allEscapes)
}

func hasBadEscape(text []byte) bool {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i == len(text)-1 {
			return false
		}
		if _, ok := codeUnit(text[i:]); !ok && strings.IndexByte(allEscapes, text[i+1]) < 0 {
			return true
		}
		text = text[i+2:]
	}
}

// decode resolves \uXXXX and some other escapes, which are the first of allEscapes.
func decode(text []byte, escapes string) string {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if unit, ok := codeUnit(text); ok {
			r, size = unit, 6
			low, _ := codeUnit(text[size:])
			if pair := utf16.DecodeRune(unit, low); pair != utf8.RuneError {
				r, size = pair, 12
			}
		} else if r == '\\' && len(text) > 1 {
			if i := strings.IndexByte(escapes, text[1]); i >= 0 {
				r, size = rune("\"\\/\b\f\n\r\t"[i]), 2
			}
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	return string(out)
}

// codeUnit reads the \uXXXX that text starts with.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}

// field returns the text of one member of a JSON object, or nil.
func field(object []byte, name string) []byte {
	s := scanner{buf: object}
	for key := range s.members() {
		wanted := string(key) == name
		if value := s.value(); wanted {
			return value
		}
	}
	return nil
}

func intField(object []byte, name string, absent int64) int64 {
	if n, ok := integer(field(object, name)); ok {
		return n
	}
	return absent
}
