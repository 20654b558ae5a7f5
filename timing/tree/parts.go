package tree

import "github.com/timingview/timingview/labels"

// addInParts lets a source fill an empty fold without marks from several goroutines.
func (f *Fold) addInParts(src labels.Source) error {
	d := &dividedFold{Fold: f}
	if err := src.Replay(d); err != nil || len(d.parts) == 0 {
		return err
	}
	for _, p := range d.parts[1:] {
		p.Replay(f)
	}
	if f.isExact() {
		return nil
	}
	// The same trace must always give the same digits.
	*f = f.emptied()
	return src.Replay(f)
}

// isExact reports whether no sum was rounded, which would depend on the order of adding.
func (f *Fold) isExact() bool {
	const largestExact = 1 << 53
	for _, path := range f.seen {
		n := f.nodes[path]
		for m := range (labels.Clocks.Metrics() | n.Metrics()).All() {
			if n.Measure(m).PerIteration.Sum >= largestExact {
				return false
			}
		}
	}
	return true
}

// A dividedFold is an events.Divisible. A Fold is not, since sinks that embed one would
// become so too.
type dividedFold struct {
	*Fold
	parts []*Fold // the first is Fold itself
}

func (d *dividedFold) Part(hold func(labels.Event)) labels.Sink {
	f := d.Fold
	if len(d.parts) > 0 {
		f = new(d.emptied())
	}
	d.parts = append(d.parts, f)
	return &foldPart{f, hold}
}

type foldPart struct {
	*Fold
	hold func(labels.Event)
}

// Event holds notes and gauges back, since reports list them in order of first appearance.
func (p *foldPart) Event(e labels.Event) {
	switch e.Detail.(type) {
	case *labels.Note, *labels.Gauge:
		p.hold(e)
	default:
		p.Fold.Event(e)
	}
}
