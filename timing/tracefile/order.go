package tracefile

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// decode sends the chunks as they lie in the file.
func (f *File) decode(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	var w window
	for _, c := range chunks {
		payload, err := c.read(&w)
		if err != nil {
			return err
		}
		if !d.Decode(c.kind, payload, c.growing, sink) && !c.cut {
			noteSenseless.Send(sink, "", 1)
		}
	}
	return nil
}

// decodeInOrder sends events in order of time. Records stand for what came before the
// chunks of events that follow them, and stay in their place.
func (f *File) decodeInOrder(d *wire.Decoder, sink labels.Sink, order events.InOrder) error {
	for rest := f.chunks; len(rest) > 0; {
		areEvents := rest[0].kind == wire.KindEvents
		n := slices.IndexFunc(rest, func(c chunk) bool { return (c.kind == wire.KindEvents) != areEvents })
		if n < 0 {
			n = len(rest)
		}
		var err error
		if areEvents {
			err = merge(d, rest[:n], sink)
		} else {
			err = f.decodeRecords(d, rest[:n], sink, order)
		}
		if err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (f *File) decodeRecords(d *wire.Decoder, chunks []chunk, sink labels.Sink, order events.InOrder) error {
	ahead := f.table.Decoder()
	if err := f.decode(ahead, chunks, labels.Discard{}); err != nil {
		return err
	}
	order.SpansMissing(ahead.Latest)
	return f.decode(d, chunks, sink)
}

func merge(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	chunks = slices.Clone(chunks)
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.start, b.start) })
	m, w := d.Merger(sink), window{exact: true}
	for _, c := range chunks {
		payload, err := c.read(&w)
		if err != nil {
			return err
		}
		m.Add(payload, c.start, c.growing, c.cut)
	}
	m.Finish()
	noteSenseless.Send(sink, "", m.Senseless)
	return nil
}
