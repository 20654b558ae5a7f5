package gotrace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

var header = regexp.MustCompile(`^go 1\.\d+ trace\x00`)

// Is reports whether prefix is the start of a Go execution trace. Sixteen bytes
// are enough.
func Is(prefix []byte) bool { return header.Match(prefix) }

// Open returns the execution trace in r as a source, which reads r again at
// each replay.
//
// Regions are spans on a track for each goroutine. A task is a span too: its
// children are its subtasks and its outermost regions, and its self time is the
// time in which none was open. A log is a mark named by its category, or by its
// message if it has no category.
//
// The runtime writes a trace in generations of about a second. A trace that is
// cut or damaged gives the events up to the fault, as far as their generation is
// whole, and a note with the cause. If that leaves nothing, Open fails.
func Open(r io.ReaderAt, size int64) (labels.Source, error) {
	prefix := make([]byte, min(max(size, 0), maxBatchSize))
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), prefix); err != nil {
		return nil, fmt.Errorf("reading the Go execution trace: %w", err)
	}
	if !Is(prefix) {
		return nil, errors.New("not a Go execution trace")
	}
	events, err := newReader(io.NewSectionReader(r, 0, size))
	if err == nil {
		err = events.next(new(event))
	}
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	if err != nil {
		return nil, fmt.Errorf("no part of the Go execution trace can be read: %w", err)
	}
	sum := sha256.Sum256(fmt.Append(prefix, size))
	info := labels.Info{
		Paths:     labels.NewPaths(),
		ID:        [16]byte(sum[:]),
		Start:     events.start,
		Format:    "Go execution trace",
		WallClock: "Go execution tracer",
	}
	return &file{r, size, info}, nil
}

type file struct {
	r    io.ReaderAt
	size int64
	info labels.Info
}

func (f *file) Info() labels.Info { return f.info }

func (f *file) Replay(sink labels.Sink) error {
	events, err := newReader(io.NewSectionReader(f.r, 0, f.size))
	if err == nil {
		im := newImporter(&emitter{sink: sink, paths: f.info.Paths})
		err = events.each(im.event)
		im.finish(events.now)
	}
	if isDamage(err) {
		sayEndedEarly(sink, err)
		return nil
	}
	return err
}

func sayEndedEarly(sink labels.Sink, cause error) {
	notes.Say(sink, "ends-early", "the execution trace ends early: "+cause.Error(), "")
}
