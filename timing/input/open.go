package input

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// prefixSize is enough to tell the formats apart.
const prefixSize = 1024

var errEmpty = errors.New("it is empty")

// A trace is a source, and the file that it reads at each replay.
type trace struct {
	source labels.Source
	store  *store // has no file if source needs none
}

// closeCopy closes a trace that was unpacked, or is the zero value.
func (t trace) closeCopy() {
	if t.store != nil {
		t.store.Close()
	}
}

// An opener finds the trace in one input, through however many layers of packing.
type opener struct {
	meter     *meter
	skipAttrs bool

	packed   meter // counts the input's own bytes
	unpacked int64 // counts those of all other layers
	cut      bool  // a layer ended early
	notes    []labels.Note
}

// read reads what r holds, which is inside some layers. If seekable is not nil it has
// the same bytes, and the trace may keep it.
func (o *opener) read(r io.Reader, seekable *os.File, layers int) (trace, error) {
	in := bufio.NewReader(r)
	prefix, err := in.Peek(prefixSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return trace{}, err
	case len(prefix) == 0 && o.cut:
		return trace{}, errors.New("the packed data is cut short before any of the trace")
	case len(prefix) == 0:
		return trace{}, errEmpty
	case layers > maxLayers:
		return trace{}, fmt.Errorf("it is packed more than %d times over", maxLayers)
	case isGzip(prefix):
		return o.readGzip(in, layers)
	case isZstd(prefix):
		return o.readZstd(in, layers)
	case isZip(prefix):
		return o.readZip(in, seekable, layers)
	case tracefile.Is(prefix):
		return o.readInPlace(in, seekable, openTraceBin)
	case gotrace.Is(prefix):
		return o.readInPlace(in, seekable, gotrace.Open)
	}

	foreign := describeForeign(prefix)
	if !chrometrace.Is(prefix) {
		return trace{}, fmt.Errorf("%w: %s", ErrNoTrace, cmp.Or(foreign, expected))
	}
	source, err := chrometrace.Read(in, chrometrace.Options{SkipAttrs: o.skipAttrs})
	switch {
	case errors.Is(err, ErrNoTrace) && foreign != "":
		return trace{}, fmt.Errorf("%w: %s", ErrNoTrace, foreign)
	case err != nil:
		return trace{}, err
	}
	return trace{source, new(store)}, nil
}

const expected = "expected a trace.bin, a Go execution trace or Chrome Trace Event JSON"

// readInPlace opens a format that stays in its file, and is read at each replay.
func (o *opener) readInPlace(in io.Reader, seekable *os.File, open func(io.ReaderAt, int64) (labels.Source, error)) (trace, error) {
	file, size, err := fileOf(in, seekable)
	if err != nil {
		return trace{}, err
	}
	o.meter.restart(size)
	t := trace{store: &store{File: file, meter: o.meter}}
	t.source, err = open(t.store, size)
	if err == nil && seekable != nil {
		err = t.store.rest()
	}
	if err != nil {
		t.store.Close()
		return trace{}, err
	}
	return t, nil
}

func openTraceBin(r io.ReaderAt, size int64) (labels.Source, error) {
	file, err := tracefile.Open(r, size)
	if err != nil {
		return nil, err
	}
	return gotrace.Join(file, file.Scheduler), nil
}
