package labels

import "strings"

// A Frame is one line of a program.
type Frame struct {
	Func string // with its import path
	File string
	Line int
}

// ShortFunc returns the function's name less its import path's folders, which is also
// the label that "timingview run" gives it.
func (f Frame) ShortFunc() string {
	return strings.ReplaceAll(f.Func[strings.LastIndexByte(f.Func, '/')+1:], "%2e", ".")
}

// Calls is a goroutine's call stack. It never changes, so a sink may keep it. The
// recorder's own work has the one frame "(timingview)".
type Calls struct {
	Frames []*Frame // innermost first; never empty
	// Own is the index of the program's own frame: the innermost one outside Go's
	// standard library, or else the outermost.
	Own int
}

// A Place is where a goroutine was: in which span, and in which code. Either may
// be unknown. No filter changes it, since it may lie outside what the filter keeps.
type Place struct {
	Paths *Paths // nil outside any span
	Path  PathID
	Calls *Calls
}

// Names returns the path of the place's span, or nil.
func (p Place) Names() []string {
	if p.Paths == nil {
		return nil
	}
	return p.Paths.Names(p.Path)
}

// Line returns the line that stands for the place, and the function that it had called,
// if any. That is the program's own line, unless the span is named after a function
// further in. Both are zero if the code is unknown.
func (p Place) Line() (line, callee Frame) {
	if p.Calls == nil {
		return line, callee
	}
	for _, f := range p.Calls.Frames[:p.Calls.Own+1] {
		line, callee = *f, line
		if p.Paths != nil && f.ShortFunc() == p.Paths.Name(p.Path) {
			break
		}
	}
	return line, callee
}

// A Sample says where Go's CPU profiler found a span's goroutine. It takes one for
// each 10 ms of CPU time.
type Sample struct{ At Place }

func (s *Sample) clone() Detail { return new(*s) }
func (*Sample) timed() bool     { return true }

// A Wait is a stretch in which a span's goroutine was blocked, in a system call, or
// made to assist the collector. An assist may overlap other waits.
type Wait struct {
	At     Place
	Wall   int64
	Self   int64  // the part in which no child of the span was open
	Metric Metric // one of [Reasons], Syscall or GCAssist
	Open   bool   // it had not ended where the span or the trace does

	// After says that the releaser had no open span, and By has the one that it had
	// just ended.
	After bool
	// Queued says that the releaser had itself waited for a lock at the same line
	// meanwhile, so it was only the last of several holders.
	Queued bool
	// Releaser is the goroutine that ended the wait, from the place By. It is 0 if none
	// did, as for a timer, the network, a system call or the collector.
	Releaser uint64
	By       Place
	// Earlier is the longest that the releaser was itself waiting meanwhile, if that
	// matters. It never changes, so a sink may keep it.
	Earlier *Wait
}

func (w *Wait) clone() Detail { return new(*w) }
func (*Wait) timed() bool     { return true }
