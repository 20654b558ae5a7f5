package events

import "github.com/timingview/timingview/labels"

// OpenSpans keeps a value for each open span that was pushed. The zero value is
// empty. Pointers into it are valid until the next Push.
type OpenSpans[T any] struct {
	track  *labels.Track // the last one used, whose stack is not in others
	stack  []openSpan[T]
	others map[*labels.Track][]openSpan[T]
	loose  map[labels.SpanID]*T
	unused Spares[T] // the places of a few loose spans that have ended
}

type openSpan[T any] struct {
	id    labels.SpanID
	value T
}

func (o *OpenSpans[T]) use(t *labels.Track) {
	if t == o.track {
		return
	}
	spare := o.stack
	if len(o.stack) > 0 {
		if o.others == nil {
			o.others = map[*labels.Track][]openSpan[T]{}
		}
		o.others[o.track], spare = o.stack, nil
	}
	o.track, o.stack = t, spare
	if stack, ok := o.others[t]; ok {
		o.stack = stack
		delete(o.others, t)
	}
}

// Push gives a span that begins its value.
func (o *OpenSpans[T]) Push(s *labels.Span, value T) {
	if s.Track.Loose {
		if o.loose == nil {
			o.loose = map[labels.SpanID]*T{}
		}
		place := o.unused.Take()
		*place, o.loose[s.ID] = value, place
		return
	}
	o.use(s.Track)
	o.stack = append(o.stack, openSpan[T]{s.ID, value})
}

// Pop forgets s, and returns its value, or nil if it was not pushed.
func (o *OpenSpans[T]) Pop(s *labels.Span) *T {
	const maxUnused = 64
	value := o.Find(s.Track, s.ID)
	if s.Track.Loose {
		delete(o.loose, s.ID)
		if value != nil && len(o.unused) < maxUnused {
			o.unused.Put(value)
		}
	} else if id, top := o.top(s.Track); top != nil && id == s.ID {
		o.stack = o.stack[:len(o.stack)-1]
	}
	return value
}

// top returns the innermost span of a track that is not loose, or 0 and nil.
func (o *OpenSpans[T]) top(t *labels.Track) (labels.SpanID, *T) {
	if t.Loose {
		return 0, nil
	}
	o.use(t)
	if len(o.stack) == 0 {
		return 0, nil
	}
	top := &o.stack[len(o.stack)-1]
	return top.id, &top.value
}

// Find returns the value of a span that is innermost on t, or is open on any
// loose track. It returns nil for others.
func (o *OpenSpans[T]) Find(t *labels.Track, id labels.SpanID) *T {
	if top, value := o.top(t); value != nil && top == id {
		return value
	}
	return o.loose[id]
}

// Nearest returns id if that span is open, or else the innermost open span of t,
// or else 0.
func (o *OpenSpans[T]) Nearest(t *labels.Track, id labels.SpanID) labels.SpanID {
	if o.Find(t, id) == nil {
		id, _ = o.top(t)
	}
	return id
}
