package html

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func compare(t testing.TB, older, newer labels.Source) *diff.Report {
	before, err := tree.Of(older)
	require.NoError(t, err)
	after, err := tree.Of(newer)
	require.NoError(t, err)
	return diff.Compare([]*tree.Tree{before}, []*tree.Tree{after})
}

func TestOverview(t *testing.T) {
	o := getJSON[overview](t, handlerOf(t, compiler(10*ms), Options{}), "/overview")
	var names []string
	for _, name := range o.Nodes.Name {
		names = append(names, o.Names[name])
	}
	assert.Equal(t, "script", o.Title)
	assert.Equal(t, []string{"build", "parse", "compile", "function", "load", hostile, "request"}, names)
	assert.Equal(t, []int32{-1, 0, 0, 2, 0, 0, -1}, o.Nodes.Parent)
	assert.Equal(t, []float64{100 * ms, 10 * ms, 20 * ms, 20 * ms, 30 * ms, 40 * ms, 5 * ms}, o.Nodes.Wall)
	assert.Equal(t, []float64{0, 10 * ms, 0, 20 * ms, 1 * ms, 40 * ms, labels.Unknown}, o.Nodes.SelfCPU)
	assert.Equal(t, []*band{{Name: "main", Tracks: 1, MarkRows: 1, Rows: 4}, {Name: hostile, Tracks: 1, Rows: 1}}, o.Bands)
	assert.Equal(t, []string{"2 events were damaged: " + hostile}, o.Notes)
	assert.Empty(t, o.LeftOut)
	assert.Nil(t, o.Diff)
}

func TestSchedulerTimeStandsInOnlyIfEverySpanHasIt(t *testing.T) {
	track := &labels.Track{ID: 9, Loose: true}
	var values labels.Values
	values.Set(labels.Running, 3, 3)
	o := getJSON[overview](t, handlerOf(t, newScript(func(p *player) {
		p.loose(track, "whole", 0, 10, &values)
		p.loose(track, "part", 0, 10, &values)
		p.loose(track, "part", 0, 10, nil)
		p.loose(track, "none\x1b\xff", 0, 10, nil)
	}), Options{}), "/overview")
	assert.Equal(t, []float64{3, labels.Unknown, labels.Unknown}, o.Nodes.CPU)
	assert.Equal(t, []int32{nodeRunning | nodeSelfRunning, 0, 0}, o.Nodes.Flags)
	assert.Equal(t, []metric{{"running", labels.Nanoseconds, false, column{[]float64{3, 3, labels.Unknown}, []int{1}}, nil}}, o.Nodes.Metrics)
	assert.Equal(t, `none\x1b\xff`, o.Names[2])
}

func TestTextCannotReorderThePage(t *testing.T) {
	const text, escaped = "a\u202e\nb", `a\u202e\nb`
	src := newScript(func(p *player) { p.leaf(text, ms, labels.String(text, text)) })
	h := handlerOf(t, programmed{src, text}, Options{Notes: []string{text}})
	o := getJSON[overview](t, h, "/overview")
	assert.Equal(t, []string{escaped, escaped, escaped}, []string{o.Title, o.Names[0], o.Notes[0]})
	assert.Contains(t, o.Facts, [2]string{"program", escaped})
	assert.Equal(t, [][2]string{{escaped, escaped}}, getJSON[label](t, h, "/label?name=0").Slowest[0].Attrs)
}

type programmed struct {
	script
	program string
}

func (p programmed) Info() labels.Info { return labels.Info{Paths: p.paths, Program: p.program} }

func TestLabel(t *testing.T) {
	h := handlerOf(t, newScript(func(p *player) {
		for _, parent := range []string{"a", "b"} {
			p.span(parent, func() {
				for i := range int64(50) {
					wall := (i*7%50*2 + int64(parent[0]-'a') + 1) * us
					p.leaf("step", wall, labels.Int64("us", wall/us))
				}
			})
		}
	}), Options{})
	name := slices.Index(getJSON[overview](t, h, "/overview").Names, "step")
	l := getJSON[label](t, h, "/label?name=%d", name)
	assert.Equal(t, 2, l.Paths)
	for i, want := range []float64{1, 50.5, 100, 50, 90, 99} {
		assert.InEpsilon(t, want*us, l.Spread[i], .02)
	}
	var binned int64
	for _, n := range l.Bins {
		binned += n
	}
	assert.EqualValues(t, 100, binned)
	require.Len(t, l.Slowest, slowestKept)
	for i, span := range l.Slowest {
		assert.Equal(t, fmt.Sprint(100-i, ".000us"), span.Wall)
		assert.Equal(t, [][2]string{{"us", fmt.Sprint(100 - i)}}, span.Attrs)
	}
}

func TestSumsWithoutSpansAreShownAndSaid(t *testing.T) {
	h := handlerOf(t, newScript(func(p *player) {
		old := labels.Stats{Count: 9, Wall: 90, Self: 90, CPU: labels.Unknown, SelfCPU: labels.Unknown}
		p.Event(events.Totals(p.paths.Child(p.paths.Child(labels.Root, "lost"), "old"), &old))
	}), Options{})
	o := getJSON[overview](t, h, "/overview")
	assert.Equal(t, []float64{labels.Unknown, 90}, o.Nodes.Wall)
	assert.Contains(t, o.LeftOut[0], "lack 9 spans")
	assert.Equal(t, label{Paths: 1, Count: 9, OnlySummed: 9, Spread: [6]float64{-1, -1, -1, -1, -1, -1}, Bins: []int64{}, Slowest: []occurrence{}},
		getJSON[label](t, h, "/label?name=1"))
}

func TestLabelPastTheFirstReplay(t *testing.T) {
	h := handlerOf(t, wide(maxLabels+50), Options{})
	name := slices.Index(getJSON[overview](t, h, "/overview").Names, "name2040")
	l := getJSON[label](t, h, "/label?name=%d", name)
	require.Len(t, l.Slowest, 1)
	assert.Equal(t, [][2]string{{"i", "2040"}}, l.Slowest[0].Attrs)
}

func TestAnswerFollowsTheScreenAndNotTheSpans(t *testing.T) {
	h := handlerOf(t, dense(200_000), Options{})
	end := getJSON[overview](t, h, "/overview").End
	const query = "/timeline?from=%d&to=%d&columns=100&row=2&rows=9"
	strips := getJSON[[]strip](t, h, query, 0, end)
	require.Len(t, strips, 1)
	assert.LessOrEqual(t, len(strips[0].Bars)/6, 200)
	var spans int64
	for b := range slices.Chunk(strips[0].Bars, 6) {
		spans += b[3]
	}
	assert.EqualValues(t, 180_000, spans)

	near := getJSON[[]strip](t, h, query, end/2, end/2+5*us)[0].Bars
	require.NotEmpty(t, near)
	for b := range slices.Chunk(near, 6) {
		assert.EqualValues(t, 1, b[3])
	}
}

func TestDiff(t *testing.T) {
	gone := newScript(func(p *player) { p.span("build", func() { p.leaf("link", 2*ms) }) })
	o := Options{Diff: compare(t, query.Concat(compiler(10*ms), gone), compiler(15*ms))}
	d := getJSON[overview](t, handlerOf(t, compiler(15*ms), o), "/overview").Diff
	assert.Equal(t, []string{"old self", "new self", "change", "", "cpu change", "", "calls", "per call", "cause"}, d.Columns)
	assert.Equal(t, change{
		Name: "parse", Under: "build", Node: 1, Status: "slower", Changed: true,
		Cells: []string{"10.000ms", "15.000ms", "+5.000ms", "+50.0%", "+5.000ms", "+50.0%", "1", "10.000ms -> 15.000ms (+50.0%)", "more CPU"},
		Medians: [][3]string{
			{"wall", "10.000ms", "15.000ms"}, {"self wall", "10.000ms", "15.000ms"},
			{"cpu", "10.000ms", "15.000ms"}, {"self cpu", "10.000ms", "15.000ms"},
		},
	}, d.Changes[0])
	assert.Equal(t, []any{"link", "vanished", int32(-1)}, []any{d.Changes[1].Name, d.Changes[1].Status, d.Changes[1].Node})
	request := slices.IndexFunc(d.Changes, func(c change) bool { return c.Name == "request" })
	assert.Equal(t, [3]string{"cpu", "-", "-"}, d.Changes[request].Medians[2])
	assert.False(t, d.TellsNoise)
}

func TestOnlyLoopbackHostsAreServed(t *testing.T) {
	h := handlerOf(t, compiler(ms), Options{})
	for host, want := range map[string]int{
		"localhost": 200, "LocalHost:80": 200, "127.0.0.1:8080": 200, "[::1]:1": 200,
		"": 403, "example.com": 403, "localhost.example.com:80": 403, "127.0.0.1.example.com": 403,
		"0.0.0.0:80": 403, "192.0.2.1": 403,
	} {
		for _, path := range []string{"/", "/overview"} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
			r.Host = host
			h.ServeHTTP(w, r)
			assert.Equal(t, want, w.Code, host)
			assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
			assert.NotContains(t, w.Header().Get("Content-Security-Policy"), "unsafe")
		}
	}
}

func TestOtherSitesCannotAskForAReading(t *testing.T) {
	h := handlerOf(t, compiler(ms), Options{})
	for target, want := range map[string]int{"/": http.StatusOK, "/overview": http.StatusForbidden} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil)
		r.Header.Set("Sec-Fetch-Site", "cross-site")
		h.ServeHTTP(w, r)
		assert.Equal(t, want, w.Code)
	}
}

func TestBadQueries(t *testing.T) {
	h := handlerOf(t, compiler(ms), Options{})
	for target, want := range map[string]string{
		"/label?name=-1":        "name must be",
		"/label?name=99":        "name must be",
		"/timeline":             "from must be",
		"/timeline?from=5&to=4": "to must be",
		"/timeline?from=0&to=9&columns=0&row=0&rows=1":      "columns must be",
		"/timeline?from=0&to=9&columns=999999&row=0&rows=1": "columns must be",
		"/timeline?from=0&to=9&columns=9&row=99&rows=1":     "row must be",
		"/timeline?from=0&to=9&columns=9&row=0&rows=-1":     "rows must be",
	} {
		w := get(h, target)
		assert.Equal(t, http.StatusBadRequest, w.Code, target)
		assert.Contains(t, w.Body.String(), want)
	}
}

type broken struct{ script }

var errBroken = errors.New("broken")

func (broken) Replay(labels.Sink) error  { return errBroken }
func (broken) Write([]byte) (int, error) { return 0, errBroken }

func TestErrorsReachTheCaller(t *testing.T) {
	_, err := NewHandler(broken{wide(1)}, Options{})
	assert.ErrorIs(t, err, errBroken)
	assert.ErrorIs(t, Write(io.Discard, broken{wide(1)}, Options{}), errBroken)
	assert.ErrorIs(t, Write(broken{}, wide(1), Options{}), errBroken)
}

func TestThePageHasTheSameTree(t *testing.T) {
	for seed := range uint64(10) {
		src := fixture.Random(seed, 4)
		src.Summed(3, 1, 2, "lost", "old")
		whole, err := tree.Of(src)
		require.NoError(t, err)
		var want, got []string
		for n := range whole.All() {
			want = append(want, fmt.Sprintln(n.Name, len(n.Path())-1, n.Count, number(report.Total(&n.Stats, labels.Wall))))
		}
		p, err := read(src, Options{}, budget{bars: 1000}, nil)
		require.NoError(t, err)
		c, depth := p.overview.Nodes, map[int32]int{-1: -1}
		for i, parent := range c.Parent {
			depth[int32(i)] = depth[parent] + 1
			got = append(got, fmt.Sprintln(p.overview.Names[c.Name[i]], depth[int32(i)], c.Count[i], c.Wall[i]))
		}
		require.Equal(t, want, got)
	}
}
