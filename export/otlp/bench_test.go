package otlp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/labels"
)

// BenchmarkSend sends the same spans and attributes to a server that discards them,
// with Send and with the SDK's blocking batch processor.
func BenchmarkSend(b *testing.B) {
	src := &fixture.Repeat{Root: "run", Spans: 100_000, Names: 20}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
	}))
	defer server.Close()
	run := func(name string, send func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, send())
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*src.Spans), "ns/span")
		})
	}
	run("ours", func() error {
		_, err := otlp.Send(b.Context(), otlp.Options{Endpoint: server.URL, MaxSpans: otlp.All}, src)
		return err
	})
	run("SDK", func() error { return sendBySDK(server.URL, src) })
}

func sendBySDK(url string, src labels.Source) error {
	ctx := context.Background()
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(url+"/v1/traces"))
	if err != nil {
		return err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter, sdk.WithBlocking()))
	sink := &sdkSink{tracer: provider.Tracer("peer"), info: src.Info(), contexts: []context.Context{ctx}}
	return errors.Join(src.Replay(sink), provider.Shutdown(ctx))
}

// An sdkSink replays one track through the SDK.
type sdkSink struct {
	labels.Discard
	tracer   otel.Tracer
	info     labels.Info
	contexts []context.Context // by depth
}

func (k *sdkSink) at(instant int64) otel.SpanEventOption {
	return otel.WithTimestamp(k.info.Start.Add(time.Duration(instant)))
}

func (k *sdkSink) Begin(s *labels.Span) {
	ctx, _ := k.tracer.Start(k.contexts[s.Depth], k.info.Paths.Name(s.Path), k.at(s.Start))
	k.contexts = append(k.contexts[:s.Depth+1], ctx)
}

func (k *sdkSink) End(s *labels.Span) {
	span := otel.SpanFromContext(k.contexts[s.Depth+1])
	span.SetAttributes(
		attribute.Int64("timingview.self_ns", s.Self),
		attribute.Int64("timingview.cpu_ns", s.CPU),
		attribute.Int64("timingview.self_cpu_ns", s.SelfCPU),
		attribute.Int64("thread.id", s.Track.Thread),
		attribute.String("thread.name", s.Track.Name),
	)
	span.End(k.at(s.Start + s.Wall))
}
