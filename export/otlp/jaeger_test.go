package otlp_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/input"
)

// A jaeger holds the URLs of a running Jaeger.
type jaeger struct{ http, grpc, ui string }

// startJaeger runs the configuration from the manual, on free ports.
func startJaeger(t *testing.T) jaeger {
	binary := os.Getenv("TIMINGVIEW_JAEGER")
	if binary == "" {
		require.Empty(t, os.Getenv("TIMINGVIEW_CI"), "TIMINGVIEW_JAEGER is not set")
		t.Skip("set TIMINGVIEW_JAEGER to a Jaeger binary")
	}
	cmd := exec.Command(binary, "--config", "../../docs/jaeger.yaml")
	cmd.Env = os.Environ()
	var addresses []string
	for _, name := range []string{"OTLP_HTTP", "OTLP_GRPC", "UI", "QUERY_GRPC"} {
		free := steadytest.FreePort(t)
		addresses = append(addresses, free.String())
		cmd.Env = append(cmd.Env, fmt.Sprintf("JAEGER_%s_PORT=%d", name, free.Port))
	}
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, cmd.Process.Kill())
		if _ = cmd.Wait(); t.Failed() {
			t.Log(output.String())
		}
	})
	for _, address := range addresses {
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		}, time.Minute, 20*time.Millisecond)
	}
	return jaeger{"http://" + addresses[0], "http://" + addresses[1], "http://" + addresses[2]}
}

func (j jaeger) options(protocol string) otlp.Options {
	if protocol == "grpc" {
		return otlp.Options{Endpoint: j.grpc, Protocol: protocol}
	}
	return otlp.Options{Endpoint: j.http, Protocol: protocol}
}

func (j jaeger) get(t *testing.T, id string) []byte { return j.fetch(t, "/api/v3/traces/"+id) }

func (j jaeger) fetch(t *testing.T, path string) []byte {
	resp, err := http.Get(j.ui + path)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, "%.200s", body)
	return body
}

func (j jaeger) read(t *testing.T, id string) []span {
	var reply struct{ Result jsonRequest }
	require.NoError(t, json.Unmarshal(j.get(t, id), &reply))
	return reply.Result.spans()
}

// warnings returns those that the UI would show for a service, and those of the newer
// API for some traces. It fails if the UI's search does.
func (j jaeger) warnings(t *testing.T, service string, r otlp.Report) (all []string, spans int64) {
	var found struct {
		Data []struct {
			Warnings []string
			Spans    []struct{ Warnings []string }
		}
	}
	require.NoError(t, json.Unmarshal(j.fetch(t, "/api/traces?start=1&limit=100000&service="+service), &found))
	for _, trace := range found.Data {
		all, spans = append(all, trace.Warnings...), spans+int64(len(trace.Spans))
		for _, s := range trace.Spans {
			all = append(all, s.Warnings...)
		}
	}
	for _, trace := range r.Slowest {
		if bytes.Contains(j.get(t, trace.ID.String()), []byte("@jaeger@warnings")) {
			all = append(all, "a warning in "+trace.Name)
		}
	}
	return all, spans
}

// A model works out from a source's events what a backend should hold.
type model struct {
	labels.Discard
	info  labels.Info
	spans []span
	marks map[labels.SpanID][]event
}

func (m *model) Event(mark labels.Event) {
	d, ok := mark.Detail.(*labels.Mark)
	if !ok {
		return
	}
	e := event{d.Name, m.info.Start.UnixNano() + mark.Time, map[string]any{}}
	m.marks[mark.Span] = append(m.marks[mark.Span], e)
}

func (m *model) End(s *labels.Span) {
	start := m.info.Start.UnixNano() + s.Start
	out := span{
		Trace: fmt.Sprint(s.Root), ID: fmt.Sprint(s.ID), Name: m.info.Paths.Name(s.Path),
		Start: start, End: start + max(s.Wall, 1), Events: m.marks[s.ID],
		Attrs: map[string]any{"thread.name": s.Track.Name, "timingview.self_ns": s.Self},
	}
	if s.Parent != 0 {
		out.Parent = fmt.Sprint(s.Parent)
	}
	if s.Flags&labels.Forced != 0 {
		out.Failure = "ended by force"
	}
	set := func(present bool, key string, value any) {
		if present {
			out.Attrs[key] = value
		}
	}
	set(s.Track.Thread != 0, "thread.id", s.Track.Thread)
	set(s.Wall == 0, "timingview.wall_ns", s.Wall)
	set(s.CPU >= 0, "timingview.cpu_ns", s.CPU)
	set(s.SelfCPU >= 0, "timingview.self_cpu_ns", s.SelfCPU)
	set(s.Iterations != 1, "timingview.iterations", s.Iterations)
	set(s.Flags&labels.Forced != 0, "timingview.forced", true)
	set(s.Flags&labels.Concurrent != 0, "timingview.concurrent", true)
	for a := range s.Attrs.All() {
		out.Attrs[a.Key] = map[labels.Kind]any{
			labels.KindString: a.Text(), labels.KindInt: a.Int(), labels.KindDuration: a.Int(),
			labels.KindFloat: a.Float(), labels.KindBool: a.Int() != 0,
		}[a.Kind()]
	}
	m.spans = append(m.spans, out)
}

// describe spells out each span, with its parent's name and times in place of ids.
func describe(t *testing.T, spans []span) []string {
	byID := map[string]span{}
	for _, s := range spans {
		byID[s.ID] = s
	}
	lines := paths(t, spans)
	for i, s := range spans {
		parent := byID[s.Parent]
		// Jaeger orders the events of one instant by name.
		slices.SortFunc(s.Events, func(a, b event) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Name, b.Name))
		})
		lines[i] += fmt.Sprintf(" %d-%d in %d-%d %#v %v %q",
			s.Start, s.End, parent.Start, parent.End, s.Attrs, s.Events, s.Failure)
	}
	slices.Sort(lines)
	return lines
}

func run(t *testing.T, name string, args ...string) string {
	cmd := exec.Command(name, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

// assertClean sends a source as a service of its own, and checks that Jaeger finds all
// its spans and has nothing to say of them.
func (j jaeger) assertClean(t *testing.T, service string, src labels.Source, maxSpans int) {
	t.Setenv("OTEL_SERVICE_NAME", service)
	o := j.options("grpc")
	o.MaxSpans = maxSpans
	r, err := otlp.Send(t.Context(), o, src)
	require.NoError(t, err)
	warnings, spans := j.warnings(t, service, r)
	assert.Positive(t, spans)
	assert.Equal(t, r.Accepted, spans)
	assert.Empty(t, warnings[:min(len(warnings), 5)])
}

func TestJaeger(t *testing.T) {
	j, dir := startJaeger(t), t.TempDir()
	run(t, "go", "build", "-o", dir, "../../examples/...", "../../cmd/timingview")

	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run("the Lua example over "+protocol, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "trace.bin")
			run(t, filepath.Join(dir, "lua"), "-o", file)
			src, err := input.Open(file, input.Options{})
			require.NoError(t, err)
			defer src.Close()
			want := &model{info: src.Info(), marks: map[labels.SpanID][]event{}}
			require.NoError(t, src.Replay(want))
			require.NotEmpty(t, want.spans)

			// The second time must add nothing.
			for range 2 {
				out := run(t, filepath.Join(dir, "timingview"), "export", "--format", "otlp",
					"--endpoint", j.options(protocol).Endpoint, "--protocol", protocol, file)
				var got []span
				for _, id := range regexp.MustCompile(`(?m)^[0-9a-f]{32}`).FindAllString(out, -1) {
					got = append(got, j.read(t, id)...)
				}
				assert.Contains(t, out, fmt.Sprintf("sent %d spans", len(got)))
				got = slices.DeleteFunc(got, func(s span) bool { return s.Name == "(recording)" })
				require.Equal(t, describe(t, want.spans), describe(t, got))
				assert.Equal(t, "lua", got[0].Resource["service.name"])
			}
		})
	}

	for i, protocol := range []string{"http/protobuf", "http/json", "grpc"} {
		t.Run("awkward spans over "+protocol, func(t *testing.T) {
			for k, trace := range []labels.Source{everything(), awkward()} {
				src := relabelled{trace, func(info *labels.Info) { info.ID = [16]byte{9, byte(i), byte(k)} }}
				want, _ := export(t, otlp.Options{}, src)
				r, err := otlp.Send(t.Context(), j.options(protocol), src)
				require.NoError(t, err)
				var got []span
				for _, trace := range r.Slowest {
					got = append(got, j.read(t, trace.ID.String())...)
				}
				assert.True(t, slices.Equal(describe(t, want), describe(t, got)), "source %d", k)
			}
		})
	}

	examples, err := os.ReadDir("../../examples")
	require.NoError(t, err)
	for _, example := range examples {
		t.Run("no warnings for the example "+example.Name(), func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "trace.bin")
			program := filepath.Join(dir, example.Name())
			switch example.Name() {
			case "indexer": // it has no spans of its own
				run(t, filepath.Join(dir, "timingview"), "run", "-o", file, "../../examples/indexer")
			case "lua":
				run(t, program, "-o", file)
			case "server":
				run(t, program, "-o", file, "-n", "16")
			case "typecheck":
				run(t, program, "-o", file, "strconv")
			default:
				t.Setenv("TIMING_TRACE", file)
				run(t, program)
			}
			src, err := input.Open(file, input.Options{})
			require.NoError(t, err)
			defer src.Close()
			j.assertClean(t, "example-"+example.Name(), src, otlp.DefaultMaxSpans)
		})
	}

	t.Run("no warnings for what is unusual", func(t *testing.T) {
		for i, src := range []labels.Source{everything(), notFinite(), fixture.Random(4, 20)} {
			src = relabelled{src, func(info *labels.Info) { info.ID = [16]byte{8, byte(i)} }}
			j.assertClean(t, fmt.Sprint("unusual-", i), src, 10)
		}
	})

	t.Run("200,000 spans", func(t *testing.T) {
		o := j.options("grpc")
		o.MaxSpans = otlp.All
		r, err := otlp.Send(t.Context(), o, &fixture.Repeat{Root: "run", Spans: 199_999, Names: 50})
		require.NoError(t, err)
		assert.EqualValues(t, 200_000, r.Accepted)
		assert.Equal(t, 200_000, bytes.Count(j.get(t, r.Slowest[0].ID.String()), []byte(`"spanId"`)))
	})

	t.Run("the UI's port", func(t *testing.T) {
		_, err := otlp.Send(t.Context(), otlp.Options{Endpoint: j.ui}, fixture.Collector())
		assert.ErrorContains(t, err, "is it the port of a UI?")
	})
}
