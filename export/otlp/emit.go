package otlp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/timingview/timingview/labels"
)

// These fit the SDK's defaults, past which it drops without a word: 128 events on
// a span, and a queue of 2,048 spans that it sends 512 at a time.
const (
	providerEvents = 128
	flushEvery     = 256
)

// Emit replays src through a program's own provider, with its resource, sampler
// and exporters. The provider chooses the ids and needs parents first, so Emit
// holds the spans that pass the limits in memory: it suits a subtree.
//
// If the provider has ForceFlush, as the SDK's has, Emit waits for the spans to be
// exported, and returns its error. Call it outside the spans that you measure.
func Emit(ctx context.Context, provider trace.TracerProvider, o Options, src labels.Source) (Report, error) {
	e := &emitter{ctx: withParent(ctx), provider: provider, tracer: provider.Tracer(scopeName), children: map[uint64][]*span{}}
	e.report.noteParent(ctx)
	ctx = e.ctx
	var total int64
	err := export(ctx, src, o, providerEvents, &e.report, func(s *span) {
		held := *s
		held.attrs, held.events = slices.Clone(s.attrs), slices.Clone(s.events)
		e.children[s.parent] = append(e.children[s.parent], &held)
		total++
	})
	if err != nil {
		return e.report, err
	}
	outer := trace.SpanContextFromContext(ctx)
	e.emitChildren(ctx, (&ids{outer: outer}).top())
	e.flush()

	r := &e.report
	for i := range r.Slowest {
		r.Slowest[i].ID = trace.TraceID{}
	}
	r.note(noteUnsampled, e.unsampled)
	r.Refused = total - r.Accepted - e.unsampled
	return *r, r.refusal(cmp.Or(e.err, errCycle))
}

var errCycle = errors.New("they are their own ancestors")

type emitter struct {
	ctx      context.Context
	provider trace.TracerProvider
	tracer   trace.Tracer
	children map[uint64][]*span

	report            Report
	queued, unsampled int64
	err               error
}

func (e *emitter) emitChildren(ctx context.Context, parent uint64) {
	children := e.children[parent]
	delete(e.children, parent)
	for _, s := range children {
		if e.err != nil {
			return
		}
		e.emitChildren(e.emit(ctx, s), s.id)
	}
}

func (e *emitter) emit(ctx context.Context, s *span) context.Context {
	ctx, out := e.tracer.Start(ctx, s.name,
		trace.WithTimestamp(time.Unix(0, s.start)), trace.WithAttributes(keyValues(s.attrs...)...))
	for _, ev := range s.events {
		out.AddEvent(ev.name, trace.WithTimestamp(time.Unix(0, ev.time)), trace.WithAttributes(keyValues(ev.attr)...))
	}
	if s.failure != "" {
		out.SetStatus(codes.Error, s.failure)
	}
	sampled := out.IsRecording() && out.SpanContext().IsSampled()
	out.End(trace.WithTimestamp(time.Unix(0, s.end)))
	if !sampled {
		e.unsampled++
		return ctx
	}
	e.queued++
	if e.queued == flushEvery {
		e.flush()
	}
	return ctx
}

func (e *emitter) flush() {
	if f, ok := e.provider.(interface{ ForceFlush(context.Context) error }); ok && e.queued > 0 {
		e.err = f.ForceFlush(e.ctx)
	}
	if e.err == nil {
		e.report.Accepted += e.queued
	}
	e.queued = 0
}

func keyValues(list ...labels.Attr) []attribute.KeyValue {
	out := make([]attribute.KeyValue, 0, len(list))
	for _, a := range list {
		switch {
		case a.Key == "":
		case a.Kind() == labels.KindString:
			out = append(out, attribute.String(a.Key, a.Text()))
		case a.Kind() == labels.KindBool:
			out = append(out, attribute.Bool(a.Key, a.Int() != 0))
		case a.Kind() == labels.KindFloat:
			out = append(out, attribute.Float64(a.Key, a.Float()))
		default:
			out = append(out, attribute.Int64(a.Key, a.Int()))
		}
	}
	return out
}
