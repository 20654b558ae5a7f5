package attrs

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// AppendString appends s as a JSON string.
func AppendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, text.Valid(s)) // it fails only on invalid UTF-8
	return b
}

// AppendValue appends a's value as JSON. A duration is nanoseconds, and a float
// that JSON has no number for is a string, spelled as protobuf's JSON spells it.
func AppendValue(b []byte, a labels.Attr) []byte {
	switch a.Kind() {
	case labels.KindString:
		return AppendString(b, a.Text())
	case labels.KindBool:
		return append(b, a.Text()...)
	case labels.KindFloat:
		return appendFloat(b, a.Float())
	}
	return strconv.AppendInt(b, a.Int(), 10)
}

// NonFinite spells a float that JSON has no number for, and returns "" for any other.
func NonFinite(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return ""
}

func appendFloat(b []byte, f float64) []byte {
	if name := NonFinite(f); name != "" {
		return AppendString(b, name)
	}
	start := len(b)
	b = strconv.AppendFloat(b, f, 'g', -1, 64)
	if !bytes.ContainsAny(b[start:], ".e") {
		b = append(b, ".0"...) // so that it reads back as a float
	}
	return b
}
