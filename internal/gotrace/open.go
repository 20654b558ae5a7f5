package gotrace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"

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
	f := &file{trace: io.NewSectionReader(r, 0, size)}
	var line timeline
	if _, err := newReader(f.trace, &line, nil); err != nil {
		return nil, fmt.Errorf("no part of the Go execution trace can be read: %w", err)
	}
	sum := sha256.Sum256(fmt.Append(prefix, size))
	f.info = labels.Info{
		Paths:     labels.NewPaths(),
		ID:        [16]byte(sum[:]),
		Start:     line.zero,
		Format:    "Go execution trace",
		WallClock: "Go execution tracer",
		HasCode:   true,
	}
	return f, nil
}

type file struct {
	trace *io.SectionReader
	info  labels.Info
	moved idSet // the tasks that did; nil until a replay has asked
}

func (f *file) Info() labels.Info { return f.info }

func (f *file) Replay(sink labels.Sink) error {
	var listing error
	im := newImporter(&emitter{sink: sink, paths: f.info.Paths}, func(task uint64) bool {
		if f.moved == nil && listing == nil {
			listing = f.listMoved()
		}
		return !f.moved.has(task)
	})
	err := f.read(im.scheduler)
	im.finish()
	if err != nil && !isDamage(err) {
		return err
	}
	im.scheduler.report(err)
	return listing
}

func (f *file) read(s *scheduler) error {
	r, err := newReader(f.trace, new(timeline), s)
	if err == nil {
		_, err = r.readUntil(never - 1)
	}
	return err
}

func (f *file) listMoved() error {
	tasks := &movedTasks{begunOn: map[uint64]uint64{}, moved: idSet{}}
	if err := f.read(newScheduler(labels.Discard{}, nil, tasks)); err != nil && !isDamage(err) {
		return err
	}
	f.moved = tasks.moved
	return nil
}
