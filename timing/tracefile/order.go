package tracefile

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// decode sends the chunks in the order that the sink asks for. Records stand for what came
// before the chunks of events that follow them, and always stay in their place.
func (f *File) decode(d *wire.Decoder, sink labels.Sink) error {
	for rest := f.chunks; len(rest) > 0; {
		areEvents := rest[0].kind == wire.KindEvents
		n := slices.IndexFunc(rest, func(c chunk) bool { return (c.kind == wire.KindEvents) != areEvents })
		if n < 0 {
			n = len(rest)
		}
		decode := f.decodeRecords
		if areEvents {
			decode = f.decodeEvents
		}
		if err := decode(d, rest[:n], sink); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (f *File) decodeRecords(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	if order, ok := sink.(events.InOrder); ok {
		ahead := f.table.Decoder()
		if err := decodeEach(ahead, chunks, labels.Discard{}); err != nil {
			return err
		}
		order.SpansMissing(ahead.Latest)
	}
	return decodeEach(d, chunks, sink)
}

func (f *File) decodeEvents(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	switch wish := sink.(type) {
	case events.InOrder:
		return merge(d, chunks, sink)
	case events.Divisible:
		if workers := countWorkers(chunks, f.table.Info.Paths.Len()); workers > 1 {
			return decodeInParts(d, chunks, sink, wish, workers)
		}
	}
	return decodeEach(d, chunks, sink)
}

// decodeEach sends the chunks as they lie in the file.
func decodeEach(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	var w window
	for _, c := range chunks {
		if err := c.decode(d, &w, sink); err != nil {
			return err
		}
	}
	return nil
}

func (c chunk) decode(d *wire.Decoder, w *window, sink labels.Sink) error {
	payload, err := c.read(w)
	if err == nil && !d.Decode(c.kind, payload, c.growing, sink) && !c.cut {
		noteSenseless.Send(sink, "", 1)
	}
	return err
}

// merge sends events in order of time.
func merge(d *wire.Decoder, chunks []chunk, sink labels.Sink) error {
	chunks = slices.Clone(chunks)
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.Start, b.Start) })
	m, w := d.Merger(sink), window{exact: true}
	for _, c := range chunks {
		payload, err := c.read(&w)
		if err != nil {
			return err
		}
		m.Add(payload, c.Start, c.growing, c.cut)
	}
	m.Finish()
	noteSenseless.Send(sink, "", m.Senseless)
	return nil
}
