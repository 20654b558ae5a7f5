package otlp_test

import (
	"context"
	"fmt"
	"io"
	"log"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// A collector adds each cycle to the trace of the request that caused it.
func ExampleEmit() {
	exporter := tracetest.NewInMemoryExporter()
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter))
	ctx, request := provider.Tracer("server").Start(context.Background(), "request")
	defer request.End()

	rec := timing.New()
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	gc := t.Begin("gc")
	t.Begin("mark").End()
	t.Begin("sweep").End()
	gc.End()
	if _, err := otlp.Emit(ctx, provider, otlp.Options{}, gc.Subtree()); err != nil {
		log.Print(err)
	}

	for _, s := range exporter.GetSpans() {
		fmt.Println(s.Name, s.Parent.Equal(request.SpanContext()))
	}
	// Output:
	// gc true
	// mark false
	// sweep false
}

func ExampleWriteJSON() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("vm")
	defer t.Close()

	run := t.Begin("run")
	for range 1000 {
		t.Begin("step").End()
	}
	run.End()

	report, err := otlp.WriteJSON(context.Background(), io.Discard, otlp.Options{MaxSpans: 100}, run.Subtree())
	fmt.Println(report.Accepted, "spans,", report.Counted, "of them for", report.Summed, "others;", err)
	// Output: 91 spans, 1 of them for 911 others; <nil>
}
