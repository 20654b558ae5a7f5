package otlp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// This file looks at the reply to each attempt, to tell the user why it failed.

// maxErrorBody is how much of a refusal is read.
const maxErrorBody = 64 << 10

// brief cuts down what a server said, which may be a whole page.
func brief(s string) string { return fmt.Sprintf("%.300s", strings.Join(strings.Fields(s), " ")) }

// failed notes an attempt that had no answer. It spares the user the wait for a
// receiver that was never there, or will never understand.
func (s *sender) failed(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	s.last = err
	s.failures++
	switch text := err.Error(); {
	case s.report.Accepted == 0 && strings.Contains(text, "refused"):
		s.giveUp(errors.New("nothing is listening there (connection refused)"))
	case s.protocol == protocolGRPC && strings.Contains(text, "does not look like a TLS handshake"):
		s.giveUp(fmt.Errorf("it does not speak TLS: write http:// before it, or set %sINSECURE=true", envPrefix))
	}
}

// checkWait gives up if a receiver asks for a longer wait than the request has left.
func (s *sender) checkWait(ctx context.Context, wait time.Duration, cause error) {
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && wait > time.Until(deadline) {
		s.giveUp(fmt.Errorf("%w; it asks for a wait of %v (Retry-After), and the timeout is %v: send again later, or raise %sTIMEOUT",
			cause, wait.Round(time.Second), s.timeout, envPrefix))
	}
}

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		s.failed(req.Context(), err)
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if resp.StatusCode/100 != 2 {
		s.refused(req.Context(), resp, kind)
		return resp, nil
	}
	s.last = nil
	if kind == protoType || kind == jsonType || resp.ContentLength == 0 && kind != "text/html" {
		return resp, nil
	}
	resp.Body.Close()
	err = fmt.Errorf("the reply is %q, so this is no OTLP receiver: "+
		"is it the port of a UI? OTLP is usually on 4318, or 4317 for gRPC", kind)
	s.giveUp(err)
	return nil, err
}

const (
	protoType = "application/x-protobuf"
	jsonType  = "application/json"
)

// refused notes a reply that is no success, and uses up its body.
func (s *sender) refused(ctx context.Context, resp *http.Response, kind string) {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // a part of it is better than none
	resp.Body.Close()
	resp.Body = http.NoBody
	s.last = errors.New(resp.Status)
	if message := brief(errorMessage(body, kind)); message != "" {
		s.last = fmt.Errorf("%s: %s", resp.Status, message)
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		s.failures++
		s.checkWait(ctx, retryAfter(resp.Header.Get("Retry-After")), s.last)
	default:
		s.failures = 0 // what came before is not why it ends
	}
}

// errorMessage reads the google.rpc.Status that OTLP prescribes, or else takes the body as text.
func errorMessage(body []byte, kind string) string {
	var fromProto statuspb.Status
	var fromJSON struct{ Message string }
	switch {
	case kind == protoType && proto.Unmarshal(body, &fromProto) == nil:
		return fromProto.GetMessage()
	case kind == jsonType && json.Unmarshal(body, &fromJSON) == nil && fromJSON.Message != "":
		return fromJSON.Message
	}
	return string(body)
}

// retryAfter reads that header, which has seconds or a date. It returns 0 for anything else.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}

func (s *sender) intercept(ctx context.Context, method string, req, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	err := invoke(ctx, method, req, reply, conn, opts...)
	answer := status.Convert(err)
	for _, detail := range answer.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			s.checkWait(ctx, retry.GetRetryDelay().AsDuration(), errors.New(brief(answer.Message())))
		}
	}
	switch answer.Code() {
	case codes.Unavailable:
		s.failed(ctx, errors.New(brief(answer.Message())))
	case codes.DeadlineExceeded:
		if s.last == nil {
			s.giveUp(fmt.Errorf("no answer within %v", s.timeout))
		}
	default:
		s.last = nil
	}
	return err
}
