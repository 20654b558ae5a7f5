package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/timingview/timingview/labels"
)

func split(src labels.Source, keys map[string]string) *stage {
	keys = maps.Clone(keys)
	paths := newGrafter(src.Info().Paths)
	type rule struct {
		label, key string // key is empty if the label is not split
		within     bool
	}
	rules := newPathMap(paths.from, rule{}, func(parent rule, _ labels.PathID, name string) rule {
		key := cmp.Or(keys[name], keys[""])
		return rule{name, key, parent.within || key != ""}
	})
	found := map[string]bool{}
	lineage := &lineage{
		src:    src,
		within: func(path labels.PathID) bool { return rules.at(path).within },
		choose: func(s *labels.Span) *anchor {
			r := rules.at(s.Path)
			if r.key == "" || len(s.Attrs) == 0 {
				return nil
			}
			attr, ok := s.Attrs.Get(r.key)
			if !ok {
				return nil
			}
			found[r.key] = true
			return &anchor{name: r.label + " [" + r.key + "=" + attr.Text() + "]"}
		},
	}
	return &stage{src: src, paths: paths.to, replay: func(sink labels.Sink) error {
		if err := lineage.prepare(); err != nil {
			return err
		}
		out := &splitSink{Sink: sink, walk: lineage.walk(), paths: paths}
		err := src.Replay(out)
		note(sink, "spans were kept only as sums, and could not be split", out.summed)
		for _, label := range slices.Sorted(maps.Keys(keys)) {
			if !found[keys[label]] {
				text := fmt.Sprintf("no span has the attribute %q to split by", keys[label])
				sink.Note(labels.Note{Text: text, Name: label})
			}
		}
		return err
	}}
}

type splitSink struct {
	labels.Sink
	walk
	paths  *grafter
	summed int64
	span   labels.Span
}

// path returns the new path of a span that is a, or is under it.
func (p *splitSink) path(a *anchor, path labels.PathID) labels.PathID {
	if a = a.chosen(); a == nil {
		return p.paths.graft(labels.Root, labels.Root, path)
	}
	if a.out == labels.Root {
		a.out = p.paths.to.Child(p.path(a.up, p.paths.from.Parent(a.path)), a.name)
	}
	return p.paths.graft(a.out, a.path, path)
}

func (p *splitSink) move(s *labels.Span, a *anchor) *labels.Span {
	p.span = *s
	p.span.Path = p.path(a, s.Path)
	return &p.span
}

func (p *splitSink) Begin(s *labels.Span) { p.Sink.Begin(p.move(s, p.begin(s))) }
func (p *splitSink) End(s *labels.Span)   { p.Sink.End(p.move(s, p.end(s))) }
func (p *splitSink) Mark(m *labels.Mark)  { p.Sink.Mark(p.paths.mark(m)) }

func (p *splitSink) Totals(path labels.PathID, s *labels.Stats) {
	if p.within(path) {
		p.summed += s.Count
	}
	p.Sink.Totals(p.path(nil, path), s)
}
