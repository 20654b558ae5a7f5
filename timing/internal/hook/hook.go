// Package hook is the recorder's side of the hooks that "timingview run" puts in Go's
// runtime. They tell each goroutine's CPU time, its allocations, and what started it.
//
// In an ordinary build off.go makes all of it do nothing. A build with the hooks
// compiles cmd/internal/instrument/hooks/_source/hook.go in that file's place.
package hook

// Contract must be the same in a program's copy of the recorder and in the command
// that builds it. Raise it with any change to off.go's declarations, or to what the
// command's generated code uses of packages timing and record.
const Contract = 3

// A Ref names one goroutine, and can tell when that is no more. The zero value is none.
type Ref struct {
	goroutine *Goroutine
	id        uint64
}

// Caller returns the calling goroutine.
func Caller() Ref { return Ref{Self(), Self().ID()} }

// IsCaller reports whether r is the calling goroutine.
func (r Ref) IsCaller() bool { return r.id == Self().ID() }

// Goroutine returns nil if r is none, or if its record has gone to another goroutine.
func (r Ref) Goroutine() *Goroutine {
	if r.goroutine == nil || r.goroutine.ID() != r.id {
		return nil
	}
	return r.goroutine
}

// Outside calls f, which is the program's own code, from within the recorder.
func Outside(f func()) {
	defer SetInRecorder(SetInRecorder(false))
	f()
}

// Reenter sets the caller in the recorder, wherever it is.
func Reenter() { _ = SetInRecorder(true) }

// Leave undoes Enter or Reenter.
func Leave() { _ = SetInRecorder(false) }
