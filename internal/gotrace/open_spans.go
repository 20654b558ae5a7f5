package gotrace

import "github.com/timingview/timingview/labels"

// openSpans finds those of a join by their ids. Spans that are open together mostly have
// ids that lie close together, so few need the map, which would take a fifth of the time.
type openSpans struct {
	near [1 << 13]*span // by the low bits of their ids
	far  map[labels.SpanID]*span
}

func (o *openSpans) slot(id labels.SpanID) **span { return &o.near[id%labels.SpanID(len(o.near))] }

func (o *openSpans) add(s *span) {
	slot := o.slot(s.id)
	if older := *slot; older != nil {
		if o.far == nil {
			o.far = map[labels.SpanID]*span{}
		}
		o.far[older.id] = older
	}
	*slot = s
}

// find returns nil for a span that is not open.
func (o *openSpans) find(id labels.SpanID) *span {
	if s := *o.slot(id); s != nil && s.id == id {
		return s
	}
	return o.far[id]
}

// remove is find, and forgets the span.
func (o *openSpans) remove(id labels.SpanID) *span {
	slot := o.slot(id)
	s := *slot
	if s != nil && s.id == id {
		*slot = nil
		return s
	}
	s = o.far[id]
	delete(o.far, id)
	return s
}
