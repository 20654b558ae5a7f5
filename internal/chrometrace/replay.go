package chrometrace

import (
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
	sink  labels.Sink
	stack events.Stack
	// onTrack is how many of the open spans are on the thread's own track. The rest
	// are an overlap and its descendants.
	onTrack int
	mark    labels.Mark
	values  labels.Values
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
		for len(r.stack.Spans) > int(e.depth) {
			r.end()
		}
		if e.kind != mark {
			r.begin(th, id)
			continue
		}
		r.mark.Name = r.name(e.label)
		m := labels.Event{Track: th.track, Time: e.start - r.origin, Detail: &r.mark}
		if r.onTrack > 0 {
			m.Span = r.stack.Spans[r.onTrack-1].ID
		}
		r.sink.Event(m)
	}
	for len(r.stack.Spans) > 0 {
		r.end()
	}
}

// looseTrack returns the track for a thread's spans that overlap others.
func (th *thread) looseTrack() *labels.Track {
	if th.aside == nil {
		th.aside = &labels.Track{ID: th.track.ID + 1, Name: th.track.Name, Thread: th.track.Thread, Loose: true}
	}
	return th.aside
}

func (r *replayer) begin(th *thread, id eventID) {
	e, parent := r.events.at(id), r.under.get(id)
	if top := r.stack.Top(); top != nil && parent == labels.Root {
		parent = top.Path
	}
	span := r.stack.Push(labels.SpanID(id)+1, r.child(parent, e.label), e.start-r.origin)
	if r.exported {
		span.Start -= min(max(r.own.get(id).early.or(0), 0), span.Start)
	}
	if th.loose || e.kind != overlap && int(span.Depth) == r.onTrack {
		r.onTrack++
	} else {
		span.Track, span.Depth = th.looseTrack(), span.Depth-int32(r.onTrack)
	}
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

func (r *replayer) end() {
	id := eventID(r.stack.Top().ID - 1)
	e := r.events.at(id)
	end := e.end - r.origin
	if wall, moved := r.own.get(id).wall.get(); moved {
		end = r.stack.Top().Start + wall
	}
	span := r.stack.Pop(end, r.cpu.get(id).or(labels.Unknown))
	span.Flags |= e.flags
	r.onTrack = min(r.onTrack, len(r.stack.Spans))
	if excess := r.excess.get(id); excess > 0 && e.depth > 0 {
		r.stack.Top().Self -= excess // for now, that is the sum of its children
	}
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
