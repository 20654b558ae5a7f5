package timing

import (
	"context"

	"github.com/timingview/timingview/labels"
)

// A spanContext is its own value, so that Start allocates once.
type spanContext struct {
	context.Context
	rec  *Recorder
	span Span // zero at the top
}

type contextKey struct{}

func (c *spanContext) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// NewContext returns a context in which [Start] begins root spans of r. With a
// nil r, Start records nothing there.
func NewContext(ctx context.Context, r *Recorder) context.Context {
	return &spanContext{Context: ctx, rec: r}
}

// Context returns a context in which [Start] begins children of s. Children of
// a span on a track are marked as concurrent, and not subtracted from it.
func (s Span) Context(ctx context.Context) context.Context {
	if s.inner.Handle == nil {
		return ctx
	}
	return &spanContext{ctx, s.recorder(), s}
}

// Start begins a wall-only span under the one in ctx, and returns a context for
// its children. It works on any goroutine, and locks none to its thread. A child
// may overlap its siblings and outlive its parent; the parent's self time is the
// time in which it had no child open.
//
// If ctx has no recorder, Start returns ctx and the zero Span.
func Start(ctx context.Context, name string, attrs ...labels.Attr) (context.Context, Span) {
	parent, ok := ctx.(*spanContext)
	if !ok && ctx != nil {
		parent, _ = ctx.Value(contextKey{}).(*spanContext)
	}
	if parent == nil || parent.rec.off() {
		return ctx, Span{}
	}
	// The allocation comes first, so that it falls outside the span.
	child := &spanContext{Context: ctx, rec: parent.rec}
	child.span.inner = parent.rec.inner().Start(parent.span.inner, name, attrs)
	if child.span.inner.Handle == nil {
		return ctx, Span{}
	}
	return child, child.span
}
