package otlp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/labels"
)

// BenchmarkSend sends the same spans and attributes to a server that discards
// them, with Send and with the SDK's blocking batch processor.
func BenchmarkSend(b *testing.B) {
	const spans = 100_000
	src := &fixture.Repeat{Root: "run", Spans: spans - 1, Names: 20}
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
	}))
	defer sink.Close()
	rate := func(b *testing.B) { b.ReportMetric(spans*float64(b.N)/b.Elapsed().Seconds(), "spans/s") }

	b.Run("timingview", func(b *testing.B) {
		for b.Loop() {
			_, err := otlp.Send(b.Context(), otlp.Options{Endpoint: sink.URL, MaxSpans: otlp.All}, src)
			require.NoError(b, err)
		}
		rate(b)
	})
	b.Run("sdk", func(b *testing.B) {
		exporter, err := otlptracehttp.New(b.Context(), otlptracehttp.WithEndpointURL(sink.URL+"/v1/traces"))
		require.NoError(b, err)
		provider := newProvider(b, sdk.WithBatcher(exporter, sdk.WithBlocking()))
		for b.Loop() {
			ctx, root := provider.Tracer("peer").Start(b.Context(), "run")
			require.NoError(b, src.Replay(&sdkSink{ctx: ctx, tracer: provider.Tracer("peer"), paths: src.Info().Paths}))
			root.End()
			require.NoError(b, provider.ForceFlush(ctx))
		}
		rate(b)
	})
}

type sdkSink struct {
	labels.Discard
	ctx    context.Context
	tracer trace.Tracer
	paths  *labels.Paths
}

func (k *sdkSink) End(s *labels.Span) {
	if s.Parent == 0 {
		return
	}
	start := fixture.Start.Add(time.Duration(s.Start))
	_, out := k.tracer.Start(k.ctx, k.paths.Name(s.Path), trace.WithTimestamp(start), trace.WithAttributes(
		attribute.Int64("timingview.self_ns", s.Self),
		attribute.Int64("timingview.cpu_ns", s.CPU),
		attribute.Int64("timingview.self_cpu_ns", s.SelfCPU),
		attribute.Int64("thread.id", s.Track.Thread),
		attribute.String("thread.name", s.Track.Name),
	))
	out.End(trace.WithTimestamp(start.Add(time.Duration(s.Wall))))
}
