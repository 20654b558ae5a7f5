package otlp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"os"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/labels"
)

// withParent returns ctx with the span that TRACEPARENT names, unless it has one.
// The SDK does not read that variable.
func withParent(ctx context.Context) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": os.Getenv("TRACEPARENT"),
		"tracestate":  os.Getenv("TRACESTATE"),
	})
}

// ids derives OpenTelemetry's ids from a recording's own, so that a backend can
// tell a span that it is sent again.
type ids struct {
	keys  [4]uint64
	outer trace.SpanContext // the parent of every root, if valid
}

// newIDs returns the ids for whole traces, and for those that are cut to maxSpans. With
// the same ids, a backend would mix the counted spans of one export with the originals
// of another.
func newIDs(ctx context.Context, recording [16]byte, maxSpans int) (whole, cut ids) {
	if recording == ([16]byte{}) {
		rand.Read(recording[:]) // or all sources without an id would share their traces
	}
	outer := trace.SpanContextFromContext(withParent(ctx))
	return deriveIDs(outer, recording[:]), deriveIDs(outer, binary.AppendVarint(recording[:], int64(maxSpans)))
}

func deriveIDs(outer trace.SpanContext, seed []byte) ids {
	d, sum := ids{outer: outer}, sha256.Sum256(seed)
	for i := range d.keys {
		d.keys[i] = binary.BigEndian.Uint64(sum[8*i:])
	}
	return d
}

// mix is the finalizer of SplitMix64. It is one-to-one, so spans never share an id.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *ids) trace(root labels.SpanID) (id trace.TraceID) {
	if d.outer.IsValid() {
		return d.outer.TraceID()
	}
	binary.BigEndian.PutUint64(id[:8], mix(d.keys[0]^uint64(root)))
	binary.BigEndian.PutUint64(id[8:], mix(d.keys[1]^uint64(root)))
	return id
}

func (d *ids) span(id labels.SpanID) uint64 { return mix(d.keys[2] ^ uint64(id)) }

// madeUp returns the id of a span that the source does not have.
func (d *ids) madeUp(parts ...uint64) uint64 {
	id := d.keys[3]
	for _, part := range parts {
		id = mix(id ^ part)
	}
	return id
}

// top returns the parent of a span that has none in the source.
func (d *ids) top() uint64 {
	id := d.outer.SpanID()
	return binary.BigEndian.Uint64(id[:])
}

// An idSet takes about two bits for each id where they run in sequence, as those
// of one track do. The zero value is empty.
type idSet struct {
	pages map[labels.SpanID]*idPage
	last  *idPage // the latest to be found
	at    labels.SpanID
	size  int64
}

const idsPerPage = 256

type idPage [idsPerPage / 64]uint64

func (s *idSet) has(id labels.SpanID) bool {
	if s.last == nil || s.at != id/idsPerPage {
		s.last, s.at = s.pages[id/idsPerPage], id/idsPerPage
	}
	return s.last != nil && s.last[id%idsPerPage/64]>>(id%64)&1 != 0
}

func (s *idSet) add(id labels.SpanID) {
	if s.has(id) {
		return
	}
	if s.last == nil {
		if s.pages == nil {
			s.pages = map[labels.SpanID]*idPage{}
		}
		s.last = new(idPage)
		s.pages[s.at] = s.last
	}
	s.last[id%idsPerPage/64] |= 1 << (id % 64)
	s.size++
}
