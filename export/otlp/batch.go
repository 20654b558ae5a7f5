package otlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// scopeName is the instrumentation scope of every span.
const scopeName = "github.com/timingview/timingview"

// batchBytes keeps a request under the 1 MiB that proxies commonly allow, and
// well under gRPC's 4 MiB.
const batchBytes = 960 << 10

const loopback = "127.0.0.1"

// An output takes encoded spans in batches.
type output interface {
	// appendSpan appends one span, in a form that any other may follow.
	appendSpan(batch []byte, s *span) []byte
	// deliver returns how many of a batch's spans were refused, and why. After a
	// whole batch is refused, it is not called again.
	deliver(resource []labels.Attr, batch []byte, spans int64) (refused int64, err error)
}

func exportBatches(ctx context.Context, out output, o Options, r *Report, sources []labels.Source) error {
	var (
		batch   []byte
		spans   int64
		stopped bool
		cause   error
	)
	r.noteParent(ctx)
	for _, src := range sources {
		res, err := describe(ctx, src.Info())
		if err != nil {
			return err
		}
		flush := func(size int) {
			refused := spans
			if spans > 0 && !stopped {
				refused, err = out.deliver(res, batch[:size], spans)
				if err != nil {
					// A receiver that hangs would cost a timeout for every batch.
					_, partial := err.(*partialSuccess) //nolint:errorlint // never wrapped
					cause, stopped = err, !partial
				}
			}
			r.Refused += refused
			r.Accepted += spans - refused
			batch, spans = batch[:copy(batch, batch[size:])], 0
		}
		err = export(ctx, src, o, math.MaxInt, r, func(s *span) {
			if stopped {
				r.Refused++
				return
			}
			size := len(batch)
			batch = out.appendSpan(batch, s)
			if len(batch) > batchBytes {
				flush(size)
			}
			spans++
		})
		if err != nil {
			return err
		}
		flush(len(batch))
	}
	return r.refusal(cause)
}

// describe returns the attributes of a recording's resource. The environment has
// the last word.
func describe(ctx context.Context, info labels.Info) ([]labels.Attr, error) {
	own := []attribute.KeyValue{
		attribute.String("service.name", filepath.Base(cmp.Or(info.Program, "timingview"))),
		// Jaeger takes a child that outlives its parent for clock skew, unless the two have
		// one address. Its UI looks at the first key, and its API at the second. A recording
		// does not know its host, but this address is true of any.
		attribute.String("ip", loopback), attribute.String("host.ip", loopback),
	}
	if info.PID != 0 {
		own = append(own, attribute.Int("process.pid", info.PID))
	}
	res, err := resource.New(ctx, resource.WithAttributes(own...), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var list []labels.Attr
	for _, kv := range res.Attributes() {
		if key := text.Valid(string(kv.Key)); kv.Value.Type() == attribute.INT64 {
			list = append(list, labels.Int64(key, kv.Value.AsInt64()))
		} else {
			list = append(list, labels.String(key, text.Valid(kv.Value.AsString())))
		}
	}
	return list, nil
}
