package pretty

import "github.com/timingview/timingview/labels"

// An Option changes how a report looks. A report ignores those that do not
// apply to it.
type Option func(*style)

type style struct {
	color       bool
	legend      bool
	unaccounted bool
	nanoseconds bool
	limit       int
	metric      labels.Metric
}

func styleOf(opts []Option) style {
	var s style
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// WithColor adds a terminal's colour codes.
func WithColor() Option { return func(s *style) { s.color = true } }

// WithLegend opens a dump with a line that says how to read it.
func WithLegend() Option { return func(s *style) { s.legend = true } }

// WithUnaccounted gives each node of a dump whose children take some of its
// time a last child, "(unaccounted)", that holds its self time.
func WithUnaccounted() Option { return func(s *style) { s.unaccounted = true } }

// WithNanoseconds prints durations as raw nanoseconds, and sizes as raw bytes.
func WithNanoseconds() Option { return func(s *style) { s.nanoseconds = true } }

// WithLimit keeps the first n rows of [Top] and [Iterations], and the n largest paths of
// [Dump], where a line sums up the siblings that are left out. Zero keeps all.
func WithLimit(n int) Option { return func(s *style) { s.limit = n } }

// WithMetric makes [Top] describe a metric in place of wall time, and [Dump] find the
// largest paths by it.
func WithMetric(m labels.Metric) Option { return func(s *style) { s.metric = m } }

const (
	bold   = "\x1b[1m"
	faint  = "\x1b[2m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
	plain  = "\x1b[0m"
)

// paint appends a colour code, if colour is on.
func (s style) paint(b []byte, code string) []byte {
	if s.color {
		return append(b, code...)
	}
	return b
}
