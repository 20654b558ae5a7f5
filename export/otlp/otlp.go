// Package otlp exports spans to OpenTelemetry: to a collector or Jaeger with
// [Send], to a file with [WriteJSON], and through a program's own TracerProvider
// with [Emit].
//
// Each root span becomes one trace. If the context holds an OpenTelemetry span,
// or else if TRACEPARENT is set, the roots become children of that span instead.
// What belongs to no span (marks outside any, gauges, and sums of spans that the
// source no longer holds one by one) goes under one more root, "(recording)".
//
// A source is replayed several times and never held, so memory stays far below
// its size.
package otlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// The default limits keep Jaeger's pages responsive. All lifts a limit.
const (
	DefaultMaxSpans  = 20_000
	DefaultMaxTraces = 10_000
	All              = -1
)

// Options adjust an export. The zero value is ready to use.
type Options struct {
	// A trace with more than MaxSpans spans keeps its longest ones and their
	// ancestors. The rest are summed into counted spans, named "label (summed)".
	MaxSpans int
	// Of a source with more than MaxTraces roots, the slowest are exported.
	MaxTraces int

	// End is when a source that does not know its start is taken to have ended.
	// The default is now.
	End time.Time

	// Endpoint and Protocol take the place of OTEL_EXPORTER_OTLP_ENDPOINT and
	// OTEL_EXPORTER_OTLP_PROTOCOL in [Send]. Endpoint is an http or https URL, or for
	// gRPC also host:port; over HTTP, /v1/traces is added unless it ends so. Protocol is
	// "http/protobuf" (the default), "http/json" or "grpc".
	Endpoint, Protocol string
}

func limit(option, byDefault int) int {
	if option < 0 {
		return math.MaxInt
	}
	return cmp.Or(option, byDefault)
}

// A Report says what an export did. It is valid even with an error.
type Report struct {
	Accepted int64 // OpenTelemetry spans, counted ones included
	Refused  int64 // those that were rejected, or not sent after a failure
	Traces   int64 // roots that were exported

	Summed  int64 // the source's spans that went into counted spans
	Counted int64 // the counted spans

	Slowest []Trace // the ten slowest roots at most, slowest first
	Notes   []labels.Note
}

// A Trace is one root that was exported.
type Trace struct {
	ID   trace.TraceID // zero after [Emit], where the provider chooses ids
	Name string
	Wall time.Duration // of its longest span
}

const listedTraces = 10

var (
	noteSlower = notes.Define("traces-left-out", "trace was not among the slowest, and was left out",
		"traces were not among the slowest, and were left out")
	noteInSlower = notes.Define("spans-left-out", "span was in those traces",
		"spans were in those traces")
	noteMarksLost = notes.Define("marks-left-out", "mark was lost with a span that was summed or left out",
		"marks were lost with spans that were summed or left out")
	noteOrphan = notes.Define("orphan", "span lacks its parent, and was exported as a root",
		"spans lack their parent, and were exported as roots")
	noteNoDate = notes.Define("no-date", "input does not say when it was recorded, so its date is a guess",
		"inputs do not say when they were recorded, so their date is a guess")
	noteUnsampled = notes.Define("unsampled", "span was not sampled",
		"spans were not sampled")
	noteUnsampledParent = notes.Define("unsampled-parent", "",
		"TRACEPARENT is not sampled, so the span that it names was probably never exported")
	noteBadParent = notes.Define("bad-parent", "",
		"TRACEPARENT is not a W3C traceparent, and was ignored")
	noteManyPaths = notes.Define("many-paths", "span had too many different paths, and was summed as "+otherName,
		"spans had too many different paths, and were summed as "+otherName)
)

// noteParent says if TRACEPARENT will not do what its user hopes.
func (r *Report) noteParent(ctx context.Context) {
	if os.Getenv("TRACEPARENT") == "" || trace.SpanContextFromContext(ctx).IsValid() {
		return
	}
	switch parent := trace.SpanContextFromContext(withParent(ctx)); {
	case !parent.IsValid():
		r.Notes = append(r.Notes, noteBadParent.Note("", 0))
	case !parent.IsSampled():
		r.Notes = append(r.Notes, noteUnsampledParent.Note("", 0))
	}
}

// note adds to a note, unless it would count nothing.
func (r *Report) note(k notes.Kind, count int64) {
	var all notes.List
	all.Add(r.Notes...)
	all.Count(k, "", count)
	r.Notes = all.All
}

// refusal returns the error for the spans that were not accepted, if there are any.
func (r *Report) refusal(cause error) error {
	if r.Refused == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d spans were not accepted: %w", r.Refused, r.Refused+r.Accepted, cause)
}

// A span is what every output takes. Its text is valid UTF-8.
type span struct {
	trace      trace.TraceID
	id, parent uint64 // parent is 0 for none
	name       string
	start, end int64 // since 1970
	attrs      []labels.Attr
	events     []event
	failure    string // the message of an error status; empty for none
}

type event struct {
	name string
	time int64
	attr labels.Attr // none if its key is empty
}

// export passes the spans of src to out, which must not keep them, in any order.
func export(ctx context.Context, src labels.Source, o Options, maxEvents int, r *Report, out func(*span)) error {
	p, err := makePlan(ctx, src, limit(o.MaxSpans, DefaultMaxSpans), limit(o.MaxTraces, DefaultMaxTraces))
	if err != nil {
		return err
	}
	c := newConverter(ctx, src.Info(), p, o.End)
	c.maxEvents, c.report, c.out = maxEvents, r, out
	if err := src.Replay(c); err != nil {
		return err
	}
	c.finish()
	return nil
}
