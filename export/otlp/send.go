package otlp

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// Send sends the sources to an OTLP receiver, as the standard OTEL_EXPORTER_OTLP_*,
// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES variables say. Ids derive from the
// recording, so sending it twice makes no duplicates.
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
		err = errors.New(brief(strings.TrimPrefix(err.Error(), "failed to send to "+s.url+": ")))
	}
	return spans, fmt.Errorf("%s: %w", s.url, err)
}

// brief cuts down what a server said, which may be a whole page.
func brief(s string) string { return fmt.Sprintf("%.300s", strings.Join(strings.Fields(s), " ")) }

// failed notes an attempt that had no answer. It spares the user the wait for a
// receiver that was never there.
func (s *sender) failed(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	s.last = err
	s.failures++
	if s.report.Accepted == 0 && strings.Contains(err.Error(), "refused") {
		s.giveUp(errors.New("nothing is listening there (connection refused)"))
	}
}

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		s.failed(req.Context(), err)
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	isOTLP := kind == "application/x-protobuf" || kind == "application/json" ||
		resp.ContentLength == 0 && kind != "text/html"
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		s.last = errors.New(resp.Status)
		s.failures++
	default:
		s.last = nil
	}
	if resp.StatusCode/100 == 2 && !isOTLP {
		resp.Body.Close()
		err := fmt.Errorf("the reply is %q, so this is no OTLP receiver: "+
			"is it the port of a UI? OTLP is usually on 4318, or 4317 for gRPC", kind)
		s.giveUp(err)
		return nil, err
	}
	return resp, nil
}

func (s *sender) intercept(ctx context.Context, method string, req, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	err := invoke(ctx, method, req, reply, conn, opts...)
	switch status.Code(err) {
	case codes.Unavailable:
		s.failed(ctx, errors.New(brief(status.Convert(err).Message())))
	case codes.DeadlineExceeded:
		if s.last == nil {
			s.giveUp(fmt.Errorf("no answer within %v", s.timeout))
		}
	default:
		s.last = nil
	}
	return err
}
