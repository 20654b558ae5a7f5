package gotrace

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/timingview/timingview/labels"
)

// Extract writes the execution trace of a source that [Open] or [Join] returned, in a form
// that go tool trace reads: whole generations, of about a second each, with no gap. It
// takes those that reach into the time from one point of the source to another; a to of 0
// is its end. If there is a gap it takes what follows that, and a note says so.
func Extract(w io.Writer, src labels.Source, from, to time.Duration) ([]labels.Note, error) {
	var in *io.SectionReader
	line := new(timeline)
	switch src := src.(type) {
	case *file:
		in = src.trace
	case *joined:
		in, line = src.trace, src.timeline()
	default:
		return nil, errors.New("it holds no Go execution trace: record with timing.WithScheduler, or TIMING_OPTIONS=scheduler")
	}
	f, err := newFramer(in)
	if err != nil {
		return nil, err
	}
	part := selection{start: int64(headerSize), end: in.Size()}
	if f != nil {
		err = part.choose(f, line, from, to)
	} else if from != 0 || to != 0 {
		err = errors.New("a trace of this version of Go cannot be cut to a window")
	}
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(w, io.MultiReader(io.NewSectionReader(in, 0, int64(headerSize)), io.NewSectionReader(in, part.start, part.end-part.start)))
	return part.notes, err
}

// A selection is some generations that follow one another.
type selection struct {
	start, end int64 // in the trace's bytes
	notes      []labels.Note
}

func (s *selection) choose(f *framer, line *timeline, from, to time.Duration) error {
	var last *generation
	for {
		g, err := f.next()
		switch {
		case isDamage(err):
			s.notes = append(s.notes, labels.Note{Text: "the last part of the execution trace is left out: " + err.Error()})
		case err != nil && !errors.Is(err, io.EOF):
			return err
		}
		var begins time.Duration
		if err == nil {
			line.follow(g.clocks, g.earliest)
			begins = time.Duration(line.at(g.earliest))
		}
		if err != nil || last != nil && to != 0 && begins >= to {
			break
		}
		switch {
		case last == nil || begins <= from:
			s.start, s.notes = g.start, nil
		case g.number != last.number+1:
			s.start, s.notes = g.start, []labels.Note{{Text: fmt.Sprintf("the execution trace has a gap, so what is written starts at %v",
				begins.Round(time.Millisecond))}}
		}
		last, s.end = g, g.end
	}
	if last == nil {
		return errors.New("the execution trace has no whole generation for that time")
	}
	return nil
}
