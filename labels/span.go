package labels

import "slices"

// Unknown stands for a time that was not measured.
const Unknown = -1

// A SpanID identifies a span within one source. Zero is no span.
type SpanID uint64

// A Track is one ordered sequence of events. A source hands out one *Track for
// each, and never changes it.
type Track struct {
	ID     uint64 // unique within the source
	Name   string // need not be unique
	Thread int64  // the operating system's thread id; 0 if there is none

	// Loose says that spans here may overlap without nesting, as context spans,
	// pool timers and durations measured elsewhere do. On other tracks End
	// always closes the innermost span.
	Loose bool
}

// Flags say what is unusual about a span.
type Flags uint8

// The flags. Their values are part of the trace.bin format.
const (
	// Open: the span had not ended. It counts what it is known to have run, so
	// its times are lower bounds.
	Open Flags = 1 << iota
	// Forced: an outer End, a Close or a repair ended the span.
	Forced
	// Concurrent: the span's time is no part of its parent's, and was not
	// subtracted from it.
	Concurrent
	// Clipped: attributes were cut or left out.
	Clipped
	// Within: the span lies in another of the same path, as only happens in an
	// [Overflow] node. It adds to the node's count and self time, not its totals.
	Within
	// Joined: the span comes from the Go runtime's own trace, and cost the
	// recorder nothing.
	Joined
	// Summed: the span is also among the totals of its source, so no sum counts
	// it again. Its parent may be missing.
	Summed
)

// A Span is one occurrence of a label. At Begin the fields down to Attrs are
// set and the rest are the source's scratch space. At End all are set, Flags
// may have gained Open, Forced or Clipped, and Attrs may have grown at their end
// if [Info.LateAttrs] says so.
type Span struct {
	ID     SpanID
	Parent SpanID // 0 for a root; a damaged or bounded trace may lack the parent
	Root   SpanID // the outermost ancestor on any track; ID for a root
	Track  *Track
	Path   PathID
	Depth  int32 // the number of its ancestors on Track
	Flags  Flags
	Start  int64
	Attrs  Attrs

	Wall       int64
	Self       int64 // never negative
	CPU        int64 // or Unknown
	SelfCPU    int64 // or Unknown
	Iterations int64 // 1 unless the span was a batch
	Values     *Values

	// Goroutine is the one that began and ended the span, in a trace that holds
	// scheduler data. It is 0 otherwise, and if the two differ.
	Goroutine uint64
}

// Total returns the span's total of any metric, or Unknown.
func (s *Span) Total(m Metric) int64 {
	switch {
	case m == Wall:
		return s.Wall
	case m == CPU:
		return s.CPU
	case s.Values == nil || !s.Values.Known.Has(m):
		return Unknown
	}
	return s.Values.Total[m]
}

// Clone returns a copy that stays valid after the sink's method returns.
func (s *Span) Clone() Span {
	c := *s
	c.Attrs = slices.Clone(s.Attrs)
	if s.Values != nil {
		c.Values = new(*s.Values)
	}
	return c
}
