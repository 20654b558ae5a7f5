package timing

import (
	"io"
	"time"

	"github.com/timingview/timingview/timing/internal/record"
)

// A Recorder collects spans. It is safe for concurrent use. A nil Recorder records
// nothing.
type Recorder record.Recorder

func (r *Recorder) inner() *record.Recorder { return (*record.Recorder)(r) }

func (r *Recorder) off() bool { return r.inner().Off() }

// New returns a recorder in memory. It keeps totals for the whole run, and
// about the newest million spans one by one. An option that needs a file makes
// Close return an error, and puts a note in every snapshot.
func New(opts ...Option) *Recorder { return (*Recorder)(record.New(configure(opts))) }

// Stream returns a recorder in memory that also writes a trace.bin to w, a
// fraction of a second behind. Recording never waits for w: if 64 MiB are
// waiting, events are dropped from the stream and counted in it. Close finishes
// the stream, gives up after 10 s, and does not close w.
func Stream(w io.Writer, opts ...Option) *Recorder {
	return (*Recorder)(record.Stream(w, configure(opts)))
}

// Create returns a recorder that writes a trace.bin at path. On Linux, macOS and
// FreeBSD every event is in the file once its call returns, however the process
// ends. Elsewhere, and to a pipe, it works like [Stream]. [WithCap] says how large
// the file may get.
//
// It replaces only an empty file or a trace that was closed. A trace that was
// never closed is first renamed to NAME.unclosed-TIME.bin; of those, the first and
// the newest three are kept. If another recorder is writing to path, this one
// writes to NAME.PID.bin; see [Recorder.Path].
//
// If the file cannot be written or is truncated, recording goes on in memory and
// Close returns the error.
func Create(path string, opts ...Option) (*Recorder, error) {
	r, err := record.Create(path, configure(opts))
	return (*Recorder)(r), err
}

// Path returns the file that r writes to, or "" if there is none.
func (r *Recorder) Path() string {
	if r.off() {
		return ""
	}
	return r.inner().Path()
}

// Now returns the time since r was made, on the clock that times its spans.
func (r *Recorder) Now() time.Duration {
	if r.off() {
		return 0
	}
	return r.inner().Now()
}

// Close ends the recording, and every open span by force, and releases the file.
// It returns the errors that the recorder met, at every call. Snapshots work
// afterwards.
func (r *Recorder) Close() error {
	if r.off() {
		return nil
	}
	return r.inner().Close()
}
