package chrometrace

import (
	"cmp"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// Replay implements labels.Source. It never fails.
func (t *Trace) Replay(sink labels.Sink) error {
	r := replayer{Trace: t, sink: sink}
	for _, th := range t.threads {
		r.thread(th)
	}
	for _, e := range t.totals {
		sink.Event(e)
	}
	for _, e := range t.gauges {
		e.Time -= t.origin
		sink.Event(e)
	}
	t.notes.Replay(sink)
	return nil
}

type replayer struct {
	*Trace
	sink labels.Sink
	// Overlaps pass through aside one at a time.
	stack, aside events.Stack
	mark         labels.Mark
	values       labels.Values
	// recent remembers answers of Paths.Child, which locks and hashes the name.
	recent [1 << 10]struct {
		label        uint32
		parent, path labels.PathID
	}
}

func (r *replayer) thread(th *thread) {
	r.stack.Track = th.track
	for _, id := range th.events {
		e := r.events.at(id)
		if e.kind == overlap {
			r.overlap(th, id)
			continue
		}
		for len(r.stack.Spans) > int(e.depth) {
			r.end(&r.stack)
		}
		var parent labels.PathID
		var parentID labels.SpanID
		if top := r.stack.Top(); top != nil {
			parent, parentID = top.Path, top.ID
		}
		if e.kind == mark {
			r.mark.Name = r.name(e.label)
			r.sink.Event(labels.Event{Track: th.track, Span: parentID, Time: e.start - r.origin, Detail: &r.mark})
		} else {
			r.begin(&r.stack, id, parent)
		}
	}
	for len(r.stack.Spans) > 0 {
		r.end(&r.stack)
	}
}

func (r *replayer) overlap(th *thread, id eventID) {
	if th.aside == nil {
		th.aside = &labels.Track{ID: th.track.ID + 1, Name: th.track.Name, Thread: th.track.Thread, Loose: true}
	}
	r.aside.Track, r.aside.Parent, r.aside.Root = th.aside, 0, 0
	parent := labels.Root
	if depth := r.events.at(id).depth; depth > 0 {
		outer := &r.stack.Spans[depth-1]
		parent, r.aside.Parent, r.aside.Root = outer.Path, outer.ID, outer.Root
	}
	r.begin(&r.aside, id, parent)
	r.end(&r.aside)
}

func (r *replayer) begin(stack *events.Stack, id eventID, parent labels.PathID) {
	e := r.events.at(id)
	parent = cmp.Or(r.under.get(id), parent)
	span := stack.Push(labels.SpanID(id)+1, r.child(parent, e.label), e.start-r.origin)
	span.Flags |= e.flags &^ (labels.Open | labels.Forced)
	span.Attrs = append(span.Attrs, r.attrs.get(r.args.get(id))...)
	if r.withCategory && r.labels[e.label].category != "" {
		var whole bool
		span.Attrs, whole = span.Attrs.Append(labels.String("cat", r.labels[e.label].category))
		if !whole {
			span.Flags |= labels.Clipped
		}
	}
	r.sink.Begin(span)
}

func (r *replayer) end(stack *events.Stack) {
	id := eventID(stack.Top().ID - 1)
	e := r.events.at(id)
	span := stack.Pop(e.end-r.origin, r.cpu.get(id).or(labels.Unknown))
	span.Flags |= e.flags
	if r.exported {
		own := r.own.get(id)
		own.apply(span)
		if list := r.attrs.get(own.values); len(list) > 0 {
			r.values = unpackMetrics(list)
			span.Values = &r.values
		}
	}
	r.sink.End(span)
}

func (r *replayer) child(parent labels.PathID, label uint32) labels.PathID {
	slot := &r.recent[(uint32(parent)*0x9e3779b1>>16+label)%uint32(len(r.recent))]
	if slot.path == labels.Root || slot.parent != parent || slot.label != label {
		slot.label, slot.parent = label, parent
		slot.path = r.info.Paths.Child(parent, r.name(label))
	}
	return slot.path
}

// name returns what a label is called in the tree.
func (t *Trace) name(label uint32) string {
	if name := t.labels[label].name; name != "" || t.exported {
		return name
	}
	return "[No name]"
}
