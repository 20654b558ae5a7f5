package otlp_test

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/labels"
)

// awkward has text that protobuf refuses, and more marks than fit one request.
func awkward() *fixture.Trace {
	trace, huge := fixture.New(), strings.Repeat("\xff", 1<<20)
	k := trace.Track("\xfe").Begin("").Leaf("bad \xc3", 1, 1, labels.String("\xff", huge), labels.Int("", 1))
	k.Leaf(huge, 1, 1).Leaf("plain", 1, 1)
	for range 400 {
		k.Mark(huge[:4000])
	}
	k.Mark("").Run(0, 1).End()
	return trace
}

func TestEveryProtocolSendsTheSame(t *testing.T) {
	for _, src := range []labels.Source{everything(), awkward(), fixture.Random(3, 5)} {
		want, _ := export(t, otlp.Options{}, src)
		for _, protocol := range []string{"http/protobuf", "http/json", "grpc"} {
			var server receiver
			o := server.serveHTTP(t, nil)
			if o.Protocol = protocol; protocol == "grpc" {
				o = server.serveGRPC(t)
			}
			r, err := otlp.Send(t.Context(), o, src)
			require.NoError(t, err)
			assert.EqualValues(t, len(want), r.Accepted)
			assert.True(t, assert.ObjectsAreEqual(want, server.spans()), protocol)
		}
	}
}

func TestAwkwardNamesCostNothing(t *testing.T) {
	spans, _ := export(t, otlp.Options{}, awkward())
	all := paths(t, spans)
	assert.Subset(t, all, []string{"(unnamed)", `(unnamed)/bad \xc3`, "(unnamed)/plain", "(unnamed)/(marks)"})
	assert.Len(t, all, 4+len(named(spans, "(marks)")))
	marks := 0
	for _, s := range spans {
		marks += len(s.Events)
	}
	assert.Equal(t, 401, marks)
}

// several takes a few requests.
var several = &fixture.Repeat{Root: "run", Spans: 9_999}

func rejecting(n int64, message string) *response {
	return &response{PartialSuccess: &collector.ExportTracePartialSuccess{RejectedSpans: n, ErrorMessage: message}}
}

func reply(w http.ResponseWriter, resp *response) {
	body, _ := proto.Marshal(resp)
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(body)
}

// A trouble is a way for a receiver to fail, and what the user must be told.
type trouble struct {
	name    string
	first   bool // only the first request meets it
	lasting bool // the sender gives up only at its timeout
	http    func(http.ResponseWriter, *http.Request)
	grpc    func(context.Context) (*response, error)
	refused int64
	says    string
}

var troubles = []trouble{{
	name: "unavailable, then success", first: true,
	http: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	grpc: func(context.Context) (*response, error) { return nil, status.Error(codes.Unavailable, "busy") },
}, {
	name: "always unavailable", lasting: true, refused: 10_000, says: "Service Unavailable, and retrying did not help",
	http: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
	grpc: func(context.Context) (*response, error) {
		return nil, status.Error(codes.Unavailable, "Service Unavailable")
	},
}, {
	name: "bad request", first: true, refused: 10_000, says: "no such tenant",
	http: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such tenant", http.StatusBadRequest) },
	grpc: func(context.Context) (*response, error) {
		return nil, status.Error(codes.InvalidArgument, "no such tenant")
	},
}, {
	name: "a status in protobuf", first: true, refused: 10_000, says: "400 Bad Request: no such tenant",
	http: func(w http.ResponseWriter, _ *http.Request) {
		body, _ := proto.Marshal(status.New(codes.InvalidArgument, "no such tenant").Proto())
		w.Header().Set("Content-Type", "application/x-protobuf")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write(body)
	},
}, {
	name: "a status in JSON", first: true, refused: 10_000, says: "401 Unauthorized: no token",
	http: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"code":16,"message":"no token"}`)
	},
}, {
	name: "a long wait", first: true, refused: 10_000, says: "slow down; it asks for a wait of 2m0s (Retry-After), and the timeout is 1m0s",
	http: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	},
	grpc: func(context.Context) (*response, error) {
		wait := &errdetails.RetryInfo{RetryDelay: durationpb.New(2 * time.Minute)}
		answer, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(wait)
		return nil, cmp.Or(err, answer.Err())
	},
}, {
	name: "a wait until a date", first: true, refused: 10_000, says: "(Retry-After)",
	http: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusServiceUnavailable)
	},
}, {
	name: "a short wait", first: true,
	http: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	},
}, {
	name: "partial success", first: true, refused: 7, says: "rejected them: too old",
	http: func(w http.ResponseWriter, _ *http.Request) { reply(w, rejecting(7, "too old")) },
	grpc: func(context.Context) (*response, error) { return rejecting(7, "too old"), nil },
}, {
	name: "warning",
	http: func(w http.ResponseWriter, _ *http.Request) { reply(w, rejecting(0, "near the quota")) },
	grpc: func(context.Context) (*response, error) { return rejecting(0, "near the quota"), nil },
}, {
	name: "hang", lasting: true, refused: 10_000, says: "no answer within",
	http: func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() },
	grpc: func(ctx context.Context) (*response, error) {
		<-ctx.Done()
		return nil, status.FromContextError(ctx.Err()).Err()
	},
}, {
	name: "dropped, then success", first: true,
	http: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
}, {
	name: "always dropped", lasting: true, refused: 10_000, says: "and retrying did not help",
	http: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
}, {
	name: "the UI's port", refused: 10_000, says: "is it the port of a UI?",
	http: func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><title>Jaeger UI</title>")
	},
}, {
	name: "redirect", refused: 10_000, says: "302 Found",
	http: func(w http.ResponseWriter, req *http.Request) { http.Redirect(w, req, "/login", http.StatusFound) },
}}

func (c trouble) check(t *testing.T, serve func() otlp.Options) {
	send := func(claim *assert.Assertions, timeout time.Duration) {
		t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", strconv.FormatInt(timeout.Milliseconds(), 10))
		o := serve()
		r, err := otlp.Send(t.Context(), o, several)
		assert.Equal(t, []int64{10_000 - c.refused, c.refused}, []int64{r.Accepted, r.Refused})
		if c.refused == 0 {
			assert.NoError(t, err)
			assert.Equal(t, c.name == "warning", len(r.Notes) == 1)
			return
		}
		assert.ErrorContains(t, err, fmt.Sprintf("%d of 10000 spans were not accepted: %s", c.refused, o.Endpoint))
		claim.ErrorContains(err, c.says)
	}
	if !c.lasting {
		send(assert.New(t), time.Minute)
		return
	}
	// On a busy machine a short timeout leaves no room for a second attempt.
	steadytest.Retry(t, func(claim *assert.Assertions, try int) { send(claim, 300*time.Millisecond<<try) })
}

func TestTroubles(t *testing.T) {
	for _, c := range troubles {
		t.Run(c.name, func(t *testing.T) {
			c.check(t, func() otlp.Options {
				return new(receiver).serveHTTP(t, func(n int, w http.ResponseWriter, req *http.Request) bool {
					if c.first && n > 1 {
						return false
					}
					c.http(w, req)
					return true
				})
			})
			if c.grpc == nil {
				return
			}
			c.check(t, func() otlp.Options {
				return (&receiver{answer: func(ctx context.Context, n int) (*response, error) {
					if c.first && n > 1 {
						return nil, nil
					}
					return c.grpc(ctx)
				}}).serveGRPC(t)
			})
		})
	}
}

func TestNothingListening(t *testing.T) {
	address := steadytest.FreePort(t).String()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		o := otlp.Options{Endpoint: "http://" + address, Protocol: protocol}
		_, err := otlp.Send(t.Context(), o, several, fixture.Collector())
		assert.ErrorContains(t, err, "10005 of 10005 spans were not accepted")
		assert.ErrorContains(t, err, "nothing is listening there")
	}
}

func TestHostAndPort(t *testing.T) {
	var server receiver
	o := server.serveGRPC(t)
	o.Endpoint = strings.TrimPrefix(o.Endpoint, "http://")
	_, err := otlp.Send(t.Context(), o, fixture.Collector())
	require.ErrorContains(t, err, "set OTEL_EXPORTER_OTLP_INSECURE=true")

	t.Setenv("OTEL_EXPORTER_OTLP_INSECURE", "true")
	_, err = otlp.Send(t.Context(), o, fixture.Collector())
	require.NoError(t, err)
	assert.Len(t, server.spans(), 5)
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := new(receiver).serveHTTP(t, func(_ int, _ http.ResponseWriter, req *http.Request) bool {
		cancel()
		<-req.Context().Done()
		return true
	})
	_, err := otlp.Send(ctx, o, several)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestEnvironment(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "tenant=a%20b")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	server := httptest.NewUnstartedServer(new(receiver).handler(t, func(_ int, _ http.ResponseWriter, req *http.Request) bool {
		assert.Equal(t, "/base/v1/traces", req.URL.Path)
		assert.Equal(t, "a b", req.Header.Get("Tenant"))
		assert.Equal(t, "gzip", req.Header.Get("Content-Encoding"))
		return true
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/base")
	_, err := otlp.Send(t.Context(), otlp.Options{}, fixture.Collector())
	require.ErrorContains(t, err, "certificate signed by unknown authority")
	assert.NotContains(t, err.Error(), "retrying")

	ca := filepath.Join(t.TempDir(), "ca.pem")
	block := pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&block), 0o600))
	t.Setenv("OTEL_EXPORTER_OTLP_CERTIFICATE", ca)
	_, err = otlp.Send(t.Context(), otlp.Options{}, fixture.Collector())
	require.NoError(t, err)

	overGRPC := &receiver{answer: func(ctx context.Context, _ int) (*response, error) {
		assert.Equal(t, []string{"a b"}, metadata.ValueFromIncomingContext(ctx, "tenant"))
		return nil, nil
	}}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", overGRPC.serveGRPC(t).Endpoint)
	_, err = otlp.Send(t.Context(), otlp.Options{}, fixture.Collector())
	require.NoError(t, err)
	assert.Len(t, overGRPC.spans(), 5)
}
