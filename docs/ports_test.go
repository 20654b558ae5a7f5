//go:build unix

package docs

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/live"
)

// The ports that the manual names.
const (
	livePort   = "6060"
	otlpHTTP   = "4318"
	otlpGRPC   = "4317"
	jaegerUI   = "16686"
	jaegerGRPC = "16685"
)

// jaegerPorts gives the variable by which jaeger.yaml moves each port.
var jaegerPorts = map[string]string{
	otlpHTTP: "JAEGER_OTLP_HTTP_PORT", otlpGRPC: "JAEGER_OTLP_GRPC_PORT",
	jaegerUI: "JAEGER_UI_PORT", jaegerGRPC: "JAEGER_QUERY_GRPC_PORT",
}

var (
	anyURL   = regexp.MustCompile(`https?://[^/\s'"]+`)
	localURL = regexp.MustCompile(`^http://(?:localhost|127\.0\.0\.1):(\d+)$`)
	portFlag = regexp.MustCompile(`--port[ =]\d+`)
)

// ports moves the manual's ports to ones that the test opened, so that no command
// reaches whatever else runs on the machine.
type ports struct {
	t     *testing.T
	moved map[string]string
}

// openPorts starts a live program, and a receiver of OTLP for pages that start no Jaeger.
func openPorts(t *testing.T) *ports {
	rec := timing.New()
	t.Cleanup(func() { require.NoError(t, rec.Close()) })
	track := rec.WallTrack("vm")
	track.Begin("run")
	track.Begin("gc").End()

	mux := http.NewServeMux()
	mux.Handle("/debug/timing/", live.Handler(rec))
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/x-protobuf")
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	port := strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
	return &ports{t, map[string]string{livePort: port, otlpHTTP: port}}
}

// leaveToJaeger moves Jaeger's ports to free ones, and returns their addresses.
func (p *ports) leaveToJaeger() (addresses []string) {
	for port := range jaegerPorts {
		free := steadytest.FreePort(p.t)
		p.moved[port], addresses = strconv.Itoa(free.Port), append(addresses, free.String())
	}
	return addresses
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// env moves the ports that commands use without naming them.
func (p *ports) env() []string {
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:" + p.moved[otlpHTTP]}
	for port, variable := range jaegerPorts {
		env = append(env, variable+"="+p.moved[port])
	}
	return env
}

// rewrite stops the test at any URL that is not one of its own servers.
func (p *ports) rewrite(place, script string) string {
	script = portFlag.ReplaceAllString(script, "--port 0")
	return anyURL.ReplaceAllStringFunc(script, func(url string) string {
		port := p.moved[localURL.ReplaceAllString(url, "$1")]
		require.NotEmpty(p.t, port, "%s: the test has no server for %s", place, url)
		return "http://127.0.0.1:" + port
	})
}
