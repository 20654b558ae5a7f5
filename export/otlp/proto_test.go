package otlp

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/timingview/timingview/labels"
)

func typicalSpan() *span {
	return &span{
		trace: [16]byte{1}, id: 2, parent: 3, name: "sweep", start: 17e17, end: 17e17 + 5000,
		attrs: []labels.Attr{
			labels.Int("timingview.self_ns", 5000), labels.Int("timingview.cpu_ns", 4000),
			labels.Int("timingview.self_cpu_ns", 4000), labels.Int("thread.id", 4242), labels.String("thread.name", "main"),
		},
	}
}

// generated is appendProtoSpan for a typical span, by the generated types.
func generated(s *span) *tracepb.Span {
	out := &tracepb.Span{
		TraceId: slices.Clone(s.trace[:]), Name: s.name, Kind: tracepb.Span_SPAN_KIND_INTERNAL,
		SpanId: binary.BigEndian.AppendUint64(nil, s.id), ParentSpanId: binary.BigEndian.AppendUint64(nil, s.parent),
		StartTimeUnixNano: uint64(s.start), EndTimeUnixNano: uint64(s.end),
		Attributes: make([]*commonpb.KeyValue, len(s.attrs)),
	}
	for i, a := range s.attrs {
		value := new(commonpb.AnyValue)
		if a.Kind() == labels.KindString {
			value.Value = &commonpb.AnyValue_StringValue{StringValue: a.Text()}
		} else {
			value.Value = &commonpb.AnyValue_IntValue{IntValue: a.Int()}
		}
		out.Attributes[i] = &commonpb.KeyValue{Key: a.Key, Value: value}
	}
	return out
}

func TestTheEncoderAgreesWithTheGeneratedTypes(t *testing.T) {
	var got tracepb.ScopeSpans
	require.NoError(t, proto.Unmarshal(appendProtoSpan(nil, typicalSpan()), &got))
	require.True(t, proto.Equal(generated(typicalSpan()), got.Spans[0]))
}

// BenchmarkEncode is the reason for encoding by hand.
func BenchmarkEncode(b *testing.B) {
	s, buf := typicalSpan(), []byte(nil)
	b.Run("by-hand", func(b *testing.B) {
		for b.Loop() {
			buf = appendProtoSpan(buf[:0], s)
		}
	})
	b.Run("generated", func(b *testing.B) {
		for b.Loop() {
			buf, _ = proto.MarshalOptions{}.MarshalAppend(buf[:0], generated(s))
		}
	})
}
