package labels

import (
	"slices"
	"time"
)

// Unknown stands for a CPU time that was not measured.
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
	// Open: the span had not ended; it counts what it has run so far.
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
)

// A Span is one occurrence of a label. At Begin the fields down to Attrs are
// set and the rest are the source's scratch space. At End all are set, and
// Flags may have gained Open or Forced.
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

// Clone returns a copy that stays valid after the sink's method returns.
func (s *Span) Clone() Span {
	c := *s
	c.Attrs = slices.Clone(s.Attrs)
	if s.Values != nil {
		c.Values = new(*s.Values)
	}
	return c
}

// A Mark is a checkpoint: a named instant on a track.
type Mark struct {
	Track *Track
	Span  SpanID // the innermost open span, or 0
	Label PathID // a child of Root that holds the mark's name
	Time  int64
}

// A Gauge is a reading of a process-wide value, which belongs to no span. A
// name that ends in _ns or _bytes gives the unit; others are counts.
type Gauge struct {
	Name  string
	Time  int64
	Value int64
}

// A Note counts something that was repaired, dropped or capped. Notes with the
// same Text and Name add up.
type Note struct {
	Text  string // what happened, such as "spans were still open"
	Name  string // the label or track concerned; may be empty
	Count int64  // 0 for a note that counts nothing
}

// Info describes a source. Fields that it cannot tell are zero.
type Info struct {
	Paths *Paths // may grow during Replay

	ID      [16]byte  // the same whenever the same recording is read
	Start   time.Time // the instant that times count from
	Format  string
	Program string
	PID     int

	WallClock string
	CPUClock  string

	// SpanCost is what the recorder measured one Begin and End to cost.
	// LongSpanCost is the same for spans over a microsecond, which may each need
	// a system call.
	SpanCost     time.Duration
	LongSpanCost time.Duration
}

// A Sink receives events. Its methods are called from one goroutine. They must
// not change what they are given, nor keep a pointer other than a *Track.
type Sink interface {
	Begin(*Span)
	End(*Span)
	Mark(*Mark)
	Gauge(Gauge)
	// Totals gives the sums of spans that the source no longer holds one by
	// one. They are in addition to those that it passes to End.
	Totals(PathID, *Stats)
	Note(Note)
}

// A Source is a trace that can be read any number of times, by one goroutine
// at a time.
type Source interface {
	Info() Info
	// Replay sends every event to the sink. What is missing or was repaired
	// arrives as a note; an error means that reading failed.
	Replay(Sink) error
}

// Discard is a Sink that ignores everything. Embed it to implement a part of
// the interface.
type Discard struct{}

// Begin does nothing.
func (Discard) Begin(*Span) {}

// End does nothing.
func (Discard) End(*Span) {}

// Mark does nothing.
func (Discard) Mark(*Mark) {}

// Gauge does nothing.
func (Discard) Gauge(Gauge) {}

// Totals does nothing.
func (Discard) Totals(PathID, *Stats) {}

// Note does nothing.
func (Discard) Note(Note) {}
