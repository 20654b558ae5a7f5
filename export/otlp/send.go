package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// Send sends the sources to an OTLP receiver, as the standard OTEL_EXPORTER_OTLP_*,
// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES variables say. Ids derive from the
// recording, so sending it twice makes no duplicates. A trace that is cut to MaxSpans
// has other ids under each limit.
//
// It fails unless every span is accepted. A request is retried for as long as the
// timeout, 10 seconds by default, and after one has failed no other is sent.
func Send(ctx context.Context, o Options, sources ...labels.Source) (Report, error) {
	var r Report
	cfg, err := configure(o)
	if err != nil {
		return r, err
	}
	s := &sender{ctx: ctx, config: cfg, report: &r}
	var closeIdle func()
	s.client, closeIdle, err = cfg.newClient(s)
	if err != nil {
		return r, err
	}
	defer closeIdle()
	if err := s.client.Start(ctx); err != nil {
		return r, err
	}
	defer s.client.Stop(ctx) //nolint:errcheck // every request has had its answer
	err = exportBatches(ctx, s, o, &r, sources)
	return r, err
}

// A sender watches each attempt that OpenTelemetry's client makes, since the client
// takes any 2xx for success and may report a timeout in place of its cause.
type sender struct {
	*config
	ctx    context.Context
	client otlptrace.Client
	report *Report
	body   []byte

	transport http.RoundTripper
	last      error       // why the latest attempt failed
	failures  int         // of this request
	giveUp    func(error) // ends the retries of this request
}

func (*sender) appendSpan(batch []byte, s *span) []byte { return appendProtoSpan(batch, s) }

// A partialSuccess is a receiver's word that it rejected some spans of a request.
type partialSuccess struct{ error }

// The clients' type for a partial success is internal, so only its text tells.
var partialText = regexp.MustCompile(`(?s)^OTLP partial success: (.*) \((\d+) spans rejected\)$`)

func (s *sender) deliver(resource []labels.Attr, batch []byte, spans int64) (int64, error) {
	s.body = appendResourceSpans(s.body[:0], resource, batch)
	request := new(tracepb.ResourceSpans)
	if s.protocol != protocolJSON {
		request.ProtoReflect().SetUnknown(s.body) // which is marshaled as it is
	} else if err := proto.Unmarshal(s.body, request); err != nil {
		return spans, err
	}

	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	timed, stop := context.WithTimeout(ctx, s.timeout)
	defer stop()
	s.last, s.failures, s.giveUp = nil, 0, cancel
	err := s.client.UploadTraces(timed, []*tracepb.ResourceSpans{request})
	if err == nil {
		return 0, nil
	}
	if match := partialText.FindStringSubmatch(err.Error()); match != nil {
		rejected, _ := strconv.ParseInt(match[2], 10, 64) // too large gives the largest
		if rejected == 0 {
			warning := " drew the warning: " + brief(match[1])
			s.report.note(notes.Kind{Kind: "warning", Singular: "request" + warning, Text: "requests" + warning}, 1)
			return 0, nil
		}
		return min(rejected, spans), &partialSuccess{fmt.Errorf("%s rejected them: %s", s.url, brief(match[1]))}
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case s.last != nil && s.failures > 1:
		err = fmt.Errorf("%w, and retrying did not help", s.last)
	case s.last != nil:
		err = s.last
	case timed.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %v", s.timeout)
	default:
		err = errors.New(brief(err.Error()))
	}
	return spans, fmt.Errorf("%s: %w", s.url, err)
}
