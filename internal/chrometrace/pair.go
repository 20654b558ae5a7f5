package chrometrace

import (
	"bytes"

	"github.com/timingview/timingview/labels"
)

// A pairer finds the B that an E closes: the innermost open one with its name
// and category, where a part that the E lacks matches anything. Every step
// takes amortized constant time, whatever the order of events.
type pairer struct {
	// open lists begun spans, outermost first. Closed ones linger while an open
	// one is above them.
	open []opened
	// uncut lists the open spans that no outer span's E has passed.
	uncut []eventID

	// byLabel holds places in open, under each pattern that matches the span
	// there. It covers open[:indexed], and is only built for an E that does not
	// close the innermost span.
	byLabel map[label][]place
	indexed int
}

type opened struct {
	id     eventID
	closed bool
}

// A place is stale once another span has taken its index.
type place struct {
	index int32
	id    eventID
}

func (p *pairer) reset() {
	*p = pairer{open: p.open[:0], uncut: p.uncut[:0]}
}

func (l label) matches(begun label) bool {
	return (l.name == "" || l.name == begun.name) && (l.category == "" || l.category == begun.category)
}

// find returns the index in open of the span that an E closes, or -1.
func (p *pairer) find(t *Trace, pattern label) int {
	labelAt := func(i int) label { return t.labels[t.events.at(p.open[i].id).label] }
	top := len(p.open) - 1
	if top < 0 || pattern.matches(labelAt(top)) {
		return top
	}
	if p.byLabel == nil {
		p.byLabel = map[label][]place{}
	}
	for ; p.indexed <= top; p.indexed++ {
		l := labelAt(p.indexed)
		for _, key := range [...]label{l, {name: l.name}, {category: l.category}} {
			p.byLabel[key] = append(p.byLabel[key], place{int32(p.indexed), p.open[p.indexed].id})
		}
	}
	places := p.byLabel[pattern]
	found := -1
	for found < 0 && len(places) > 0 {
		last := places[len(places)-1]
		places = places[:len(places)-1]
		if int(last.index) <= top && p.open[last.index] == (opened{id: last.id}) {
			found = int(last.index)
		}
	}
	p.byLabel[pattern] = places
	return found
}

func (p *pairer) close(index int) {
	p.open[index].closed = true
	for len(p.open) > 0 && p.open[len(p.open)-1].closed {
		p.open = p.open[:len(p.open)-1]
	}
	p.indexed = min(p.indexed, len(p.open))
}

// pair turns each B among ids, which are in order of time, into a whole span,
// and returns ids without the Es. A B that is never closed ends with the span
// around it, or else at last.
//
// If the pairs nest and there are no other spans, the order of the file has
// settled every depth, which times alone could not: pair then reports nested.
func (b *builder) pair(ids []eventID, last int64) (kept []eventID, nested bool) {
	p := &b.pairer
	p.reset()
	kept, nested = ids[:0], true
	for _, id := range ids {
		e := b.events.at(id)
		if e.kind == finish {
			nested = b.closeSpan(id) && nested
			continue
		}
		kept = append(kept, id)
		e.depth = uint16(min(len(p.open), maxDepth))
		nested = nested && e.kind != complete
		if e.kind == begin {
			e.end = last
			p.open = append(p.open, opened{id: id})
			p.uncut = append(p.uncut, id)
		}
	}
	for _, o := range p.open {
		if e := b.events.at(o.id); !o.closed {
			b.cpu.set(o.id, optional{})
			e.kind = unclosed
			e.flags &^= provisional
			if e.end < last {
				e.flags |= labels.Forced
			} else {
				e.flags |= labels.Open
			}
		}
	}
	return kept, nested
}

// closeSpan applies an E, and reports whether it crossed no other span.
func (b *builder) closeSpan(endID eventID) bool {
	p, e := &b.pairer, b.events.at(endID)
	index := p.find(b.Trace, b.labels[e.label])
	if index < 0 {
		b.note(noteNoBegin, b.labels[e.label].name, 1)
		return true
	}
	id, innermost := p.open[index].id, index == len(p.open)-1
	span := b.events.at(id)
	p.close(index)

	// Spans begun inside this one end here, unless an E of their own comes later.
	if span.flags&provisional == 0 {
		for len(p.uncut) > 0 {
			innerID := p.uncut[len(p.uncut)-1]
			p.uncut = p.uncut[:len(p.uncut)-1]
			if innerID == id {
				break
			}
			inner := b.events.at(innerID)
			inner.flags |= provisional
			if inner.start < e.start {
				inner.end = e.start
			}
		}
	}
	span.end = e.start
	span.flags = span.flags&^provisional | e.flags

	begun, hasBegin := b.cpu.get(id).get()
	ended, hasEnd := b.cpu.get(endID).get()
	cpu := optional{}
	if hasBegin && hasEnd {
		cpu = some(ended - begun)
	}
	b.cpu.set(id, cpu)
	b.mergeArgs(id, endID)
	b.own.set(id, b.own.get(endID))
	return innermost
}

// provisional flags an open span that is no longer in pairer.uncut.
const provisional labels.Flags = 1 << 7

// mergeArgs gives a span the args of its E as well.
func (b *builder) mergeArgs(id, endID eventID) {
	extra := b.args.get(endID)
	switch {
	case extra == attrRef{}:
	case bytes.Equal(b.attrs.get(b.args.get(id)), b.attrs.get(extra)):
	case b.args.get(id) == attrRef{}:
		b.args.set(id, extra)
	default:
		b.list = append(b.list[:0], b.attrs.get(b.args.get(id))...)
		whole := true
		for a := range b.attrs.get(extra).All() {
			var fits bool
			b.list, fits = b.list.Append(a)
			whole = whole && fits
		}
		b.setArgs(id, b.list, whole)
	}
}
