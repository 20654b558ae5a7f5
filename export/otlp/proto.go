package otlp

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/timingview/timingview/labels"
)

// Spans are encoded here and not through the generated types, which take about
// thirty allocations for each. These are the tags of trace.proto and common.proto,
// by message.
const (
	wireVarint, wireFixed64, wireBytes = 0, 1, 2

	tagResource   = 1<<3 | wireBytes
	tagScopeSpans = 2<<3 | wireBytes

	tagResourceAttr = 1<<3 | wireBytes

	tagScope     = 1<<3 | wireBytes
	tagSpan      = 2<<3 | wireBytes
	tagScopeName = 1<<3 | wireBytes

	tagTraceID  = 1<<3 | wireBytes
	tagSpanID   = 2<<3 | wireBytes
	tagParentID = 4<<3 | wireBytes
	tagName     = 5<<3 | wireBytes
	tagKind     = 6<<3 | wireVarint
	tagStart    = 7<<3 | wireFixed64
	tagEnd      = 8<<3 | wireFixed64
	tagAttr     = 9<<3 | wireBytes
	tagEvent    = 11<<3 | wireBytes
	tagStatus   = 15<<3 | wireBytes

	tagEventTime = 1<<3 | wireFixed64
	tagEventName = 2<<3 | wireBytes
	tagEventAttr = 3<<3 | wireBytes

	tagStatusMessage = 2<<3 | wireBytes
	tagStatusCode    = 3<<3 | wireVarint

	tagKey   = 1<<3 | wireBytes
	tagValue = 2<<3 | wireBytes

	tagString = 1<<3 | wireBytes
	tagBool   = 2<<3 | wireVarint
	tagInt    = 3<<3 | wireVarint
	tagDouble = 4<<3 | wireFixed64

	kindInternal = 1
	statusError  = 2
)

// appendResourceSpans appends the fields of a ResourceSpans around encoded spans.
func appendResourceSpans(b []byte, resource []labels.Attr, spans []byte) []byte {
	b, start := openMessage(b, tagResource)
	for i := range resource {
		b = appendAttr(b, tagResourceAttr, &resource[i])
	}
	b, start = openMessage(closeMessage(b, start), tagScopeSpans)
	b, scope := openMessage(b, tagScope)
	b = closeMessage(appendString(b, tagScopeName, scopeName), scope)
	return closeMessage(append(b, spans...), start)
}

func appendProtoSpan(b []byte, s *span) []byte {
	b, start := openMessage(b, tagSpan)
	b = append(append(b, tagTraceID, byte(len(s.trace))), s.trace[:]...)
	b = binary.BigEndian.AppendUint64(append(b, tagSpanID, 8), s.id)
	if s.parent != 0 {
		b = binary.BigEndian.AppendUint64(append(b, tagParentID, 8), s.parent)
	}
	b = append(appendString(b, tagName, s.name), tagKind, kindInternal)
	b = appendFixed(appendFixed(b, tagStart, uint64(s.start)), tagEnd, uint64(s.end))
	for i := range s.attrs {
		b = appendAttr(b, tagAttr, &s.attrs[i])
	}
	var inner int
	for _, e := range s.events {
		b, inner = openMessage(b, tagEvent)
		b = appendString(appendFixed(b, tagEventTime, uint64(e.time)), tagEventName, e.name)
		if e.attr.Key != "" {
			b = appendAttr(b, tagEventAttr, &e.attr)
		}
		b = closeMessage(b, inner)
	}
	if s.failure != "" {
		b, inner = openMessage(b, tagStatus)
		b = closeMessage(append(appendString(b, tagStatusMessage, s.failure), tagStatusCode, statusError), inner)
	}
	return closeMessage(b, start)
}

func appendAttr(b []byte, tag byte, a *labels.Attr) []byte {
	b, pair := openMessage(b, tag)
	b, value := openMessage(appendString(b, tagKey, a.Key), tagValue)
	switch a.Kind() {
	case labels.KindString:
		b = appendString(b, tagString, a.Text())
	case labels.KindBool:
		b = append(b, tagBool, byte(a.Int()))
	case labels.KindFloat:
		b = appendFixed(b, tagDouble, math.Float64bits(a.Float()))
	default:
		b = protowire.AppendVarint(append(b, tagInt), uint64(a.Int()))
	}
	return closeMessage(closeMessage(b, value), pair)
}

func appendString(b []byte, tag byte, s string) []byte {
	return protowire.AppendString(append(b, tag), s)
}

func appendFixed(b []byte, tag byte, v uint64) []byte {
	return protowire.AppendFixed64(append(b, tag), v)
}

// openMessage begins a nested message with one byte for its length, and returns
// where its content starts.
func openMessage(b []byte, tag byte) (_ []byte, start int) { return append(b, tag, 0), len(b) + 2 }

// closeMessage fills in the length, and moves the content if that needs more bytes.
func closeMessage(b []byte, start int) []byte {
	size := uint64(len(b) - start)
	if size < 0x80 {
		b[start-1] = byte(size)
		return b
	}
	more := protowire.SizeVarint(size) - 1
	b = append(b, make([]byte, more)...)
	copy(b[start+more:], b[start:])
	binary.PutUvarint(b[start-1:], size)
	return b
}
