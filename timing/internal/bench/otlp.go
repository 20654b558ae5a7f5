package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// otlp sends the same spans and attributes to a server that discards them, with
// otlp.Send and with the SDK's blocking batch processor.
func (p *peerTable) otlp() error {
	const spans = 100_000
	f, err := p.write(input{"", spans, 1, recordDense})
	if err != nil {
		return err
	}
	file, err := os.Open(f.files[0])
	if err != nil {
		return err
	}
	defer file.Close()
	src, err := tracefile.Open(file, f.bytes)
	if err != nil {
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
	}))
	defer server.Close()

	ours := func(int) error {
		_, err := otlp.Send(context.Background(), otlp.Options{Endpoint: server.URL, MaxSpans: otlp.All}, src)
		return err
	}
	peer := func(int) error { return sendBySDK(server.URL, src) }
	var costs [2][]float64
	for range rounds {
		for i, send := range []job{ours, peer} {
			spent, _, err := cost(send, 1)
			if err != nil {
				return err
			}
			costs[i] = append(costs[i], float64(spent)/spans)
		}
	}
	p.versus("OTLP over HTTP: a span", "ns", median(costs[0]), "SDK, blocking batch processor", median(costs[1]))
	return nil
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
