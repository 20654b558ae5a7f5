package query

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

var noteUnsplit = notes.Define("unsplit",
	"span was kept only as sums, and could not be split", "spans were kept only as sums, and could not be split")

// splitKeys returns the key that each name is split by, or "".
func splitKeys(keys map[string]string) func(name string) string {
	patterns := slices.Sorted(maps.Keys(keys))
	matchers := make([]func(string) bool, len(patterns))
	for i, p := range patterns {
		matchers[i] = events.Matcher(p)
	}
	return func(name string) string {
		if key, ok := keys[name]; ok {
			return key
		}
		for i, matches := range matchers {
			if matches(name) {
				return keys[patterns[i]]
			}
		}
		return keys[""]
	}
}

// unsplit returns the name that a span had before it was split.
func unsplit(name string, keys map[string]string) string {
	for _, key := range keys {
		name, _, _ = strings.Cut(name, " ["+key+"=")
	}
	return name
}

func split(src labels.Source, keys map[string]string) *events.Derived {
	keys = maps.Clone(keys)
	keyOf := splitKeys(keys)
	paths := events.NewGrafter(src.Info().Paths)
	type rule struct {
		label, key string // key is empty if the label is not split
		within     bool
	}
	rules := events.NewPathMap(paths.From, rule{}, func(parent rule, _ labels.PathID, name string) rule {
		key := keyOf(name)
		return rule{name, key, parent.within || key != ""}
	})
	found := map[string]bool{}
	var late *lateValues
	lineage := &events.Lineage{
		Source: src,
		Within: func(path labels.PathID) bool { return rules.At(path).within },
		Choose: func(s *labels.Span) *events.Anchor {
			r := rules.At(s.Path)
			if r.key == "" {
				return nil
			}
			value, ok := late.valueOf(s, r.key)
			if !ok {
				return nil
			}
			found[r.key] = true
			return &events.Anchor{Name: r.label + " [" + r.key + "=" + value + "]"}
		},
	}
	return &events.Derived{From: src, Paths: paths.To, Play: func(sink labels.Sink) error {
		if late == nil {
			values := &lateValues{keyOf: func(path labels.PathID) string { return rules.At(path).key }, numbers: map[string]uint32{}}
			if src.Info().LateAttrs {
				if err := src.Replay(values); err != nil {
					return err
				}
			}
			late = values
		}
		late.taken = 0
		walk, err := lineage.Walk()
		if err != nil {
			return err
		}
		out := &splitSink{walk: walk, paths: paths, within: lineage.Within}
		out.Forwarder = events.Forward(sink, out.eventPath, nil)
		err = src.Replay(out)
		noteUnsplit.Send(sink, "", out.summed)
		for _, label := range slices.Sorted(maps.Keys(keys)) {
			if !found[keys[label]] {
				text := fmt.Sprintf("no span has the attribute %q to split by", keys[label])
				notes.Say(sink, notes.Unmatched, text, label)
			}
		}
		return err
	}}
}

type splitSink struct {
	events.Forwarder
	walk   *events.Walk
	within func(labels.PathID) bool
	paths  *events.Grafter
	summed int64
	span   labels.Span
}

// path returns the new path of a span that is a, or is under it.
func (p *splitSink) path(a *events.Anchor, path labels.PathID) labels.PathID {
	if a == nil {
		return p.paths.Graft(labels.Root, labels.Root, path)
	}
	if a.NewPath == labels.Root {
		a.NewPath = p.paths.To.Child(p.path(a.Outer(), p.paths.From.Parent(a.Path)), a.Name)
	}
	return p.paths.Graft(a.NewPath, a.Path, path)
}

func (p *splitSink) move(s *labels.Span, a *events.Anchor) *labels.Span {
	p.span = *s
	p.span.Path = p.path(a, s.Path)
	return &p.span
}

func (p *splitSink) Begin(s *labels.Span) { p.To.Begin(p.move(s, p.walk.Enter(s))) }
func (p *splitSink) End(s *labels.Span)   { p.To.End(p.move(s, p.walk.Leave(s))) }

func (p *splitSink) eventPath(e labels.Event) labels.PathID {
	if sums, ok := e.Detail.(*labels.Stats); ok && p.within(e.Path) {
		p.summed += sums.Count
	}
	return p.path(p.walk.Around(e), e.Path)
}
