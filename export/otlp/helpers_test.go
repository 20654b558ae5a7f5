package otlp_test

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/labels"
)

// TestMain keeps the developer's own collector and trace out of the tests.
func TestMain(m *testing.M) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "OTEL_") || name == "TRACEPARENT" {
			os.Unsetenv(name)
		}
	}
	m.Run()
}

// A span is what a backend got, whatever the encoding.
type span struct {
	Trace, ID, Parent, Name string
	Start, End              int64
	Attrs, Resource         map[string]any
	Events                  []event
	Failure                 string
}

type event struct {
	Name  string
	Time  int64
	Attrs map[string]any
}

// int returns one of our own integer attributes.
func (s *span) int(key string) (int64, bool) {
	n, ok := s.Attrs["timingview."+key].(int64)
	return n, ok
}

func named(spans []span, name string) (found []span) {
	for _, s := range spans {
		if s.Name == name {
			found = append(found, s)
		}
	}
	return found
}

// paths returns each span's path. It checks that ids are unique, and that every
// parent is there, in the same trace.
func paths(t *testing.T, spans []span) []string {
	byID := map[string]*span{}
	for i, s := range spans {
		require.Nil(t, byID[s.ID], "a second span with the id of %s", s.Name)
		byID[s.ID] = &spans[i]
	}
	out := make([]string, len(spans))
	for i, s := range spans {
		out[i] = strings.TrimSuffix(s.Name, " (summed)")
		for s.Parent != "" {
			parent := byID[s.Parent]
			if parent == nil || parent.Trace != s.Trace {
				require.Fail(t, "no parent in the trace", out[i])
			}
			s = *parent
			out[i] = strings.TrimSuffix(s.Name, " (summed)") + "/" + out[i]
		}
	}
	return out
}

type jsonAttrs []struct {
	Key   string
	Value struct {
		StringValue *string
		IntValue    *int64 `json:",string"`
		BoolValue   *bool
		DoubleValue any
	}
}

func (list jsonAttrs) decode() map[string]any {
	m := map[string]any{}
	for _, a := range list {
		switch v := a.Value; {
		case v.StringValue != nil:
			m[a.Key] = *v.StringValue
		case v.IntValue != nil:
			m[a.Key] = *v.IntValue
		case v.BoolValue != nil:
			m[a.Key] = *v.BoolValue
		default:
			m[a.Key] = v.DoubleValue
		}
	}
	return m
}

type jsonRequest struct {
	ResourceSpans []struct {
		Resource   struct{ Attributes jsonAttrs }
		ScopeSpans []struct {
			Spans []struct {
				TraceID, SpanID, ParentSpanID, Name string
				StartTimeUnixNano, EndTimeUnixNano  int64 `json:",string"`
				Attributes                          jsonAttrs
				Events                              []struct {
					Name         string
					TimeUnixNano int64 `json:",string"`
					Attributes   jsonAttrs
				}
				Status struct {
					Code    int
					Message string
				}
			}
		}
	}
}

func (r *jsonRequest) spans() (out []span) {
	for _, rs := range r.ResourceSpans {
		resource := rs.Resource.Attributes.decode()
		for _, scope := range rs.ScopeSpans {
			for _, in := range scope.Spans {
				s := span{
					Trace: strings.ToLower(in.TraceID), ID: strings.ToLower(in.SpanID),
					Parent: strings.ToLower(in.ParentSpanID), Name: in.Name,
					Start: in.StartTimeUnixNano, End: in.EndTimeUnixNano, Attrs: in.Attributes.decode(), Resource: resource,
				}
				for _, e := range in.Events {
					s.Events = append(s.Events, event{e.Name, e.TimeUnixNano, e.Attributes.decode()})
				}
				if in.Status.Code == 2 {
					s.Failure = in.Status.Message
				}
				out = append(out, s)
			}
		}
	}
	return out
}

// export returns the spans that WriteJSON writes.
func export(t *testing.T, o otlp.Options, sources ...labels.Source) (spans []span, r otlp.Report) {
	var out strings.Builder
	r, err := otlp.WriteJSON(t.Context(), &out, o, sources...)
	require.NoError(t, err)
	for line := range strings.Lines(out.String()) {
		var request jsonRequest
		require.NoError(t, json.Unmarshal([]byte(line), &request))
		spans = append(spans, request.spans()...)
	}
	require.EqualValues(t, len(spans), r.Accepted)
	return spans, r
}

func protoAttrs(list []*commonpb.KeyValue) map[string]any {
	m := map[string]any{}
	for _, a := range list {
		switch v := a.Value.Value.(type) {
		case *commonpb.AnyValue_StringValue:
			m[a.Key] = v.StringValue
		case *commonpb.AnyValue_IntValue:
			m[a.Key] = v.IntValue
		case *commonpb.AnyValue_BoolValue:
			m[a.Key] = v.BoolValue
		case *commonpb.AnyValue_DoubleValue:
			m[a.Key] = v.DoubleValue
		}
	}
	return m
}

// A receiver keeps what it is sent, over either protocol.
type receiver struct {
	collector.UnimplementedTraceServiceServer
	mu       sync.Mutex
	got      []span
	requests int
	// answer, if set, may answer gRPC request number n (from 1) in its place.
	answer func(ctx context.Context, n int) (*collector.ExportTraceServiceResponse, error)
}

func (r *receiver) next() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	return r.requests
}

func (r *receiver) spans() []span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.got
}

func (r *receiver) keep(spans ...span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.got = append(r.got, spans...)
}

func (r *receiver) keepProto(request *collector.ExportTraceServiceRequest) {
	for _, rs := range request.ResourceSpans {
		resource := protoAttrs(rs.Resource.Attributes)
		for _, in := range rs.ScopeSpans[0].Spans {
			s := span{
				Trace: hex.EncodeToString(in.TraceId), ID: hex.EncodeToString(in.SpanId),
				Parent: hex.EncodeToString(in.ParentSpanId), Name: in.Name,
				Start: int64(in.StartTimeUnixNano), End: int64(in.EndTimeUnixNano),
				Attrs: protoAttrs(in.Attributes), Resource: resource,
			}
			for _, e := range in.Events {
				s.Events = append(s.Events, event{e.Name, int64(e.TimeUnixNano), protoAttrs(e.Attributes)})
			}
			if in.Status.GetCode() == 2 {
				s.Failure = in.Status.Message
			}
			r.keep(s)
		}
	}
}

type (
	request  = collector.ExportTraceServiceRequest
	response = collector.ExportTraceServiceResponse
)

func (r *receiver) Export(ctx context.Context, req *request) (*response, error) {
	if n := r.next(); r.answer != nil {
		if resp, err := r.answer(ctx, n); resp != nil || err != nil {
			return resp, err
		}
	}
	r.keepProto(req)
	return &response{}, nil
}

func (r *receiver) serveGRPC(t testing.TB) otlp.Options {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, r)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	t.Cleanup(server.Stop)
	return otlp.Options{Endpoint: "http://" + listener.Addr().String(), Protocol: "grpc"}
}

// An override may answer HTTP request number n (from 1), and says whether it did.
type override func(n int, w http.ResponseWriter, req *http.Request) bool

func (r *receiver) handler(t testing.TB, answer override) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		assert.NoError(t, err)
		assert.LessOrEqual(t, len(body), 1<<20)
		switch n := r.next(); {
		case answer != nil && answer(n, w, req):
		case req.Header.Get("Content-Type") == "application/json":
			var decoded jsonRequest
			assert.NoError(t, json.Unmarshal(body, &decoded))
			r.keep(decoded.spans()...)
		default:
			var decoded request
			assert.NoError(t, proto.Unmarshal(body, &decoded))
			r.keepProto(&decoded)
		}
	})
}

func (r *receiver) serveHTTP(t testing.TB, answer override) otlp.Options {
	server := httptest.NewServer(r.handler(t, answer))
	t.Cleanup(server.Close)
	return otlp.Options{Endpoint: server.URL}
}
