package otlp_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func newProvider(t testing.TB, opts ...sdk.TracerProviderOption) *sdk.TracerProvider {
	provider := sdk.NewTracerProvider(opts...)
	t.Cleanup(func() { assert.NoError(t, provider.Shutdown(context.WithoutCancel(t.Context()))) })
	return provider
}

func TestEmitMatchesSend(t *testing.T) {
	var server receiver
	endpoint := otlptracehttp.WithEndpointURL(server.serveHTTP(t, nil).Endpoint + "/v1/traces")
	exporter, err := otlptracehttp.New(t.Context(), endpoint)
	require.NoError(t, err)
	provider := newProvider(t, sdk.WithBatcher(exporter))

	withoutIDs := func(spans []span) []span {
		for i, path := range paths(t, spans) {
			s := &spans[i]
			s.Name, s.Trace, s.ID, s.Parent, s.Resource = path, "", "", "", nil
		}
		return spans
	}
	src := byTrack{everything()}
	_, err = otlp.Emit(t.Context(), provider, otlp.Options{}, src)
	require.NoError(t, err)
	want, _ := export(t, otlp.Options{}, src)
	assert.ElementsMatch(t, withoutIDs(want), withoutIDs(server.spans()))
}

func TestEmitNests(t *testing.T) {
	t.Setenv("TRACEPARENT", "00-"+outerTrace+"-"+outerSpan+"-01")
	exporter := tracetest.NewInMemoryExporter()
	provider := newProvider(t, sdk.WithSyncer(exporter))
	_, err := otlp.Emit(t.Context(), provider, otlp.Options{}, orphans())
	require.NoError(t, err)
	assert.Equal(t, outerSpan, exporter.GetSpans()[0].Parent.SpanID().String())
	assert.Equal(t, outerTrace, exporter.GetSpans()[1].SpanContext.TraceID().String())

	exporter.Reset()
	ctx, request := provider.Tracer("test").Start(t.Context(), "request")
	_, err = otlp.Emit(ctx, provider, otlp.Options{}, fixture.Collector())
	require.NoError(t, err)
	assert.Equal(t, "gc", exporter.GetSpans()[0].Name)
	assert.Equal(t, request.SpanContext(), exporter.GetSpans()[0].Parent)
}

// The default batch processor drops spans that come faster than it sends, and the
// SDK drops a span's events past 128.
func TestEmitLosesNothingToTheSDK(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("vm").Begin("run")
	for range 10_000 {
		k.Leaf("step", 1, 1).Mark("tick")
	}
	k.End()
	exporter := tracetest.NewInMemoryExporter()
	r, err := otlp.Emit(t.Context(), newProvider(t, sdk.WithBatcher(exporter)), otlp.Options{}, trace)
	require.NoError(t, err)
	counts := map[string]int{}
	for _, s := range exporter.GetSpans() {
		counts[s.Name]++
		counts["events"] += len(s.Events)
	}
	assert.Equal(t, map[string]int{"run": 1, "step": 10_000, "(marks)": 78, "events": 10_000}, counts)
	assert.EqualValues(t, 10_079, r.Accepted)
}

type failingExporter struct{ tracetest.NoopExporter }

func (*failingExporter) ExportSpans(context.Context, []sdk.ReadOnlySpan) error {
	return errors.New("collector is down")
}

func TestEmitReports(t *testing.T) {
	_, err := otlp.Emit(t.Context(), newProvider(t, sdk.WithBatcher(&failingExporter{})), otlp.Options{}, several)
	assert.EqualError(t, err, "10000 of 10000 spans were not accepted: collector is down")

	r, err := otlp.Emit(t.Context(), newProvider(t, sdk.WithSampler(sdk.NeverSample())), otlp.Options{}, several)
	require.NoError(t, err)
	assert.Zero(t, r.Accepted)
	assert.Equal(t, []labels.Note{{Text: "spans were not sampled", Count: 10_000}}, eventtest.Bare(r.Notes))
}
