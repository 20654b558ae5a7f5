package labels

import "time"

// A Source is a trace that can be read any number of times, by one goroutine
// at a time.
type Source interface {
	Info() Info
	// Replay sends every event to the sink. What is missing or was repaired
	// arrives as a note; an error means that reading failed.
	Replay(Sink) error
}

// A Sink receives events. Its methods are called from one goroutine. They must
// not change what they are given, nor keep a pointer other than a *Track.
//
// Waits and samples cost time, and go only to a sink that also has the method
// "WantsCode() bool", and returns true.
type Sink interface {
	Begin(*Span)
	End(*Span)
	// Event takes everything else. A sink ignores the kinds that it does not know.
	Event(Event)
}

// Discard is a Sink that ignores everything. Embed it to implement a part of
// the interface.
type Discard struct{}

// Begin does nothing.
func (Discard) Begin(*Span) {}

// End does nothing.
func (Discard) End(*Span) {}

// Event does nothing.
func (Discard) Event(Event) {}

// An Event is anything in a trace but the two ends of a span. Fields that its
// kind has no use for are zero.
type Event struct {
	Track  *Track
	Span   SpanID // the innermost open span of Track, or 0
	Path   PathID // the path whose spans it describes
	Time   int64
	Detail Detail
}

// Timed reports whether e happened at its Time. Totals and notes are of no time.
func (e Event) Timed() bool { return e.Detail.timed() }

// Clone returns a copy that stays valid after the sink's method returns.
func (e Event) Clone() Event {
	e.Detail = e.Detail.clone()
	return e
}

// A Detail is the kind of an event, and what only that kind has:
//
//   - *[Mark], with Track, Span and Time.
//   - *[Gauge], with Time.
//   - *[Note].
//   - *[Wait] and *[Sample], with Track, Span, Path and Time. A wait comes at its end,
//     and has the time of its start.
//   - *[Stats], with Path: the totals of spans that the source no longer holds one
//     by one. They are in addition to those that it passes to End, but see [Summed].
type Detail interface {
	clone() Detail
	timed() bool
}

// A Mark is a checkpoint: a named instant on a track.
type Mark struct{ Name string }

func (m *Mark) clone() Detail { return new(*m) }
func (*Mark) timed() bool     { return true }

// A Gauge is a reading of a process-wide value, which belongs to no span. A
// name that ends in _ns or _bytes gives the unit; others are counts.
type Gauge struct {
	Name  string
	Value int64
}

func (g *Gauge) clone() Detail { return new(*g) }
func (*Gauge) timed() bool     { return true }

// A Note counts something that was repaired, dropped or capped. It holds its own
// wording, so a reader need not know its kind. Notes that differ only in their
// Count add up.
type Note struct {
	Text  string // what happened, such as "spans were still open"
	Name  string // the label or track concerned; may be empty
	Count int64  // 0 for a note that counts nothing

	Singular string // if not empty, replaces Text for a Count of 1
	Kind     string // lets a program tell the note whatever its wording; may be empty
}

func (n *Note) clone() Detail { return new(*n) }
func (*Note) timed() bool     { return false }

func (s *Stats) clone() Detail {
	c := new(Stats)
	c.Merge(s)
	return c
}

func (*Stats) timed() bool { return false }

// Info describes a source. Fields that it cannot tell are zero.
type Info struct {
	Paths *Paths // may grow during Replay

	ID      [16]byte  // the same whenever the same recording is read
	Start   time.Time // the instant that times count from
	Format  string
	Program string
	PID     int
	State   State

	// LateAttrs says that a span may have more attributes at End than at Begin.
	LateAttrs bool
	// HasCode says that a sink which asks for them gets waits and samples.
	HasCode bool

	WallClock string
	CPUClock  string

	// SpanCost is what the recorder measured one Begin and End to cost.
	// LongSpanCost is the same for spans over a microsecond. It is higher only in a trace
	// of version 1, whose recorder might make a system call for each of those.
	SpanCost     time.Duration
	LongSpanCost time.Duration
}

// A State says how a recording ended, and is 0 if that is not known. The higher
// it is the less whole is the trace, so several together have the highest.
type State uint8

// The states.
const (
	Closed    State = iota + 1
	Recording       // the program is still running
	Failed          // the recorder could not go on writing, so the end is missing
	Died            // the program crashed, was killed, or did not call Close
)
