// Package input opens a trace of any kind that timingview reads: a trace.bin, a
// Go execution trace or Chrome Trace Event JSON, as it is or packed with gzip, zstd or
// zip. It knows the kind by content, never by name.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
)

// Options adjust [Open]. The zero value is ready to use.
type Options struct {
	// Stdin is read for the name "-". Nil means os.Stdin.
	Stdin io.Reader

	// Progress, if set, is told how many bytes have been read, during Open and
	// again from 0 during each Replay that reads. total is 0 if it is not known.
	// Calls never overlap.
	Progress func(done, total int64)

	// SkipAttrs says that nothing will look at attributes, so that a format in
	// which they cost time and memory may leave them out.
	SkipAttrs bool
}

// A File is an open trace. It implements [labels.Source].
type File struct {
	name string
	trace
	meter meter
	notes []labels.Note
}

// ErrNoTrace matches the error for an input that is plainly no trace of a kind that
// [Open] reads. It does not match that for one that is empty or damaged, which may
// be what is left of a trace.
var ErrNoTrace = chrometrace.ErrNoTrace

// Open opens the trace at name: a path, which may be a pipe; "-" for standard
// input; or an http or https URL, of a trace or of a live handler. Its errors,
// and those of [File.Replay], are one line that begins with the name.
func Open(name string, o Options) (*File, error) {
	f := &File{name: name, meter: meter{report: o.Progress}, trace: trace{store: new(store)}}
	var err error
	switch {
	case name == "-":
		f.name = "standard input"
		if o.Stdin == nil {
			o.Stdin = os.Stdin
		}
		err = f.read(o.Stdin, nil, 0, o)
	case isURL(name):
		err = f.fetch(name, o)
	default:
		err = f.openPath(name, o)
	}
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == name {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func (f *File) openPath(path string, o Options) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() {
		if f.store.File != file {
			file.Close()
		}
	}()
	stat, err := file.Stat()
	switch {
	case err != nil:
		return err
	case stat.IsDir():
		return errors.New("this is a folder: name the traces in it")
	case stat.Mode().IsRegular():
		return f.read(file, file, stat.Size(), o)
	}
	return f.read(file, nil, 0, o)
}

// read reads the trace in r, whose size is 0 if unknown. If seekable is not nil
// it has the same bytes, and f may keep it.
func (f *File) read(r io.Reader, seekable *os.File, size int64, options Options) error {
	f.meter.restart(size)
	o := &opener{meter: &f.meter, skipAttrs: options.SkipAttrs, packed: meter{report: func(int64, int64) {}}}
	t, err := o.read(meteredReader{meteredReader{r, &f.meter}, &o.packed}, seekable, 0)
	if err == nil {
		f.trace, f.notes = t, o.notes
	}
	return err
}

// Info implements labels.Source.
func (f *File) Info() labels.Info { return f.source.Info() }

// Replay implements labels.Source.
func (f *File) Replay(sink labels.Sink) error {
	f.meter.restart(f.meter.total)
	for _, n := range f.notes {
		sink.Event(events.Note(n))
	}
	if err := f.store.use(func() error { return f.source.Replay(sink) }); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

// WriteGoTrace writes the Go execution trace that f is or holds, for go tool trace. It
// takes whole stretches of about a second, those that reach into the time from one point
// to another; a to of 0 is the end. Notes say what had to be left out.
func (f *File) WriteGoTrace(w io.Writer, from, to time.Duration) (notes []labels.Note, err error) {
	f.meter.restart(f.meter.total)
	err = f.store.use(func() (err error) {
		notes, err = gotrace.Extract(w, f.source, from, to)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return notes, nil
}

// Close releases the file and any temporary copy. A second call does nothing.
func (f *File) Close() error { return f.store.Close() }
