package otlp

import (
	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// A span must fit in one request. Events that pass maxEventBytes, or an output's
// count, move to children named spillName.
const (
	maxEventBytes = 512 << 10
	eventOverhead = 64
	spillName     = "(marks)"
)

// An eventList gathers the events of one open span.
type eventList struct {
	root, span labels.SpanID
	sent       bool // the span is neither summed nor left out
	events     []event
	bytes      int
	spills     uint64
}

func (c *converter) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Mark:
		mark, list := event{name: spell(d.Name), time: e.Time}, c.lists[e.Span]
		if list == nil {
			list, mark.attr = &c.stray, labels.String(attrs.ThreadName, text.Valid(e.Track.Name))
		}
		c.addEvent(list, mark)
	case *labels.Gauge:
		c.addEvent(&c.stray, event{spell(d.Name), e.Time, labels.Int64("value", d.Value)})
	case *labels.Stats:
		c.addTotals(e.Path, d)
	}
}

func (c *converter) addEvent(list *eventList, e event) {
	if !list.sent {
		c.marksLeftOut++
		return
	}
	if len(list.events) >= c.maxEvents || list.bytes >= maxEventBytes {
		c.spill(list)
	}
	e.time += c.epoch
	list.events = append(list.events, e)
	list.bytes += eventOverhead + len(e.name) + len(e.attr.Text())
}

func (c *converter) spill(list *eventList) {
	first, last := list.events[0].time, list.events[0].time
	for _, e := range list.events {
		first, last = min(first, e.time), max(last, e.time)
	}
	list.spills++
	out := c.start(list.root, c.ids(list.root).madeUp(uint64(list.span), list.spills), spillName, first-c.epoch, last-first)
	out.parent, out.events = c.ids(list.root).span(list.span), list.events
	c.emit()
	list.events, list.bytes = list.events[:0], 0
}
