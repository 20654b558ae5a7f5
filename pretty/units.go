package pretty

import (
	"strconv"
	"time"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

const unknown = "-"

// Duration formats d with three decimals, cut and not rounded: in s above one
// second, in ms above one millisecond, and otherwise in us.
func Duration(d time.Duration) string { return style{}.duration(int64(d)) }

// Text makes s safe to print on one line of a terminal. Control characters,
// characters that reorder text and invalid UTF-8 become Go escapes such as \n
// and \x1b. Everything else, backslashes included, is unchanged.
func Text(s string) string { return report.Text(s) }

func (s style) duration(ns int64) string {
	return s.figure(labels.Nanoseconds, report.Figure{Sum: labels.SumOf(ns), Known: true})
}

func (s style) appendDuration(b []byte, ns labels.Sum) []byte {
	if s.nanoseconds {
		return ns.Append(b)
	}
	return report.AppendDuration(b, ns)
}

func (s style) figure(unit labels.Unit, f report.Figure) string {
	var room [32]byte
	return string(s.appendFigure(room[:0], unit, f))
}

func (s style) appendFigure(b []byte, unit labels.Unit, f report.Figure) []byte {
	if !f.Known {
		return append(b, unknown...)
	}
	if f.AtLeast() {
		b = append(b, ">="...)
	}
	if f.Running {
		b = append(b, '~')
	}
	if s.nanoseconds {
		return f.Append(b)
	}
	return report.AppendAmount(b, unit, f.Sum)
}

func count(n int64) string { return strconv.FormatInt(n, 10) }
