package html

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

const (
	us = 1000
	ms = 1000 * us

	hostile = `</script><img src=x onerror="document.title='taken'">`
)

// A script is a source that makes its events anew at each replay.
type script struct {
	paths *labels.Paths
	play  func(*player)
}

func newScript(play func(*player)) script { return script{labels.NewPaths(), play} }

func (s script) Info() labels.Info { return labels.Info{Paths: s.paths, Program: "script"} }

func (s script) Replay(sink labels.Sink) error {
	p := &player{Sink: sink, paths: s.paths}
	p.track("main")
	s.play(p)
	return nil
}

// A player is one track at a time, on a clock that it moves itself.
type player struct {
	labels.Sink
	paths    *labels.Paths
	stack    events.Stack
	now, cpu int64
	ids      uint64
}

func (p *player) track(name string) {
	p.ids++
	p.stack = events.Stack{Track: &labels.Track{ID: p.ids, Name: name}}
}

func (p *player) run(ns int64) { p.now, p.cpu = p.now+ns, p.cpu+ns }

func (p *player) span(name string, body func(), attrs ...labels.Attr) {
	parent := labels.Root
	if top := p.stack.Top(); top != nil {
		parent = top.Path
	}
	p.at(p.paths.Child(parent, name), body, attrs...)
}

func (p *player) at(path labels.PathID, body func(), attrs ...labels.Attr) {
	p.ids++
	s, cpu := p.stack.Push(labels.SpanID(p.ids), path, p.now), p.cpu
	s.Attrs, _ = s.Attrs.Append(attrs...)
	p.Begin(s)
	body()
	p.End(p.stack.Pop(p.now, p.cpu-cpu))
}

func (p *player) leaf(name string, ns int64, attrs ...labels.Attr) {
	p.span(name, func() { p.run(ns) }, attrs...)
}

// loose sends a wall-only root span that may overlap others.
func (p *player) loose(track *labels.Track, name string, start, wall int64, values *labels.Values) {
	p.ids++
	s := &labels.Span{
		ID: labels.SpanID(p.ids), Root: labels.SpanID(p.ids), Track: track, Start: start,
		Path: p.paths.Child(labels.Root, name), Wall: wall, Self: wall,
		CPU: labels.Unknown, SelfCPU: labels.Unknown, Iterations: 1, Values: values,
	}
	p.Begin(s)
	p.End(s)
}

// A plan is a span of a loose track, and those under it.
type plan struct {
	name       string
	start, end int64
	under      []plan
}

// overlapping plays spans on one loose track, in order of time.
func overlapping(plans ...plan) script {
	return newScript(func(p *player) {
		type edge struct {
			at   int64
			send func(*labels.Span)
			span *labels.Span
		}
		var edges []edge
		track := &labels.Track{ID: 1000, Name: "context", Loose: true}
		var add func(plans []plan, parent *labels.Span)
		add = func(plans []plan, parent *labels.Span) {
			for _, planned := range plans {
				p.ids++
				id, wall := labels.SpanID(p.ids), planned.end-planned.start
				s := &labels.Span{
					ID: id, Parent: parent.ID, Root: cmp.Or(parent.Root, id), Track: track, Path: p.paths.Child(parent.Path, planned.name),
					Start: planned.start, Wall: wall, Self: wall, CPU: labels.Unknown, SelfCPU: labels.Unknown, Iterations: 1,
				}
				edges = append(edges, edge{planned.start, p.Begin, s}, edge{planned.end, p.End, s})
				add(planned.under, s)
			}
		}
		add(plans, new(labels.Span))
		slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
		for _, e := range edges {
			e.send(e.span)
		}
	})
}

// compiler takes 100 ms if parse takes 10: 20 compile, 30 load and 40 hostile.
func compiler(parse int64) script {
	return newScript(func(p *player) {
		p.span("build", func() {
			p.leaf("parse", parse)
			p.Event(eventtest.Mark(p.stack.Track, 0, "parsed", p.now))
			p.span("compile", func() {
				for i := range int64(4) {
					p.leaf("function", (2+2*i)*ms, labels.Int64("index", i))
				}
			})
			p.span("load", func() {
				p.run(1 * ms)
				p.now += 29 * ms
			})
			p.leaf(hostile, 40*ms, labels.String(hostile, hostile))
		})
		p.loose(&labels.Track{ID: 1000, Name: hostile, Loose: true}, "request", 0, 5*ms, nil)
		p.Event(events.Note(labels.Note{Text: "events were damaged", Name: hostile, Count: 2}))
	})
}

// dense has the given number of spans, on one track and three levels.
func dense(spans int) script {
	return newScript(func(p *player) {
		random := rand.New(rand.NewPCG(1, 2))
		root := p.paths.Child(labels.Root, "run")
		outer := p.paths.Child(root, "call")
		var inner [9]labels.PathID
		for i := range inner {
			inner[i] = p.paths.Child(outer, fmt.Sprint("op", i))
		}
		work := func() { p.run(50 + random.Int64N(2000)) }
		p.at(root, func() {
			for range spans / (len(inner) + 1) {
				p.at(outer, func() {
					for _, path := range inner {
						p.at(path, work)
					}
				})
			}
		})
	})
}

func wide(paths int) script {
	return newScript(func(p *player) {
		p.span("all", func() {
			for i := range paths {
				p.leaf(fmt.Sprint("name", i), int64(i+1), labels.Int("i", i))
			}
		})
	})
}

func deep(depth int) script {
	return newScript(func(p *player) {
		var descend func()
		descend = func() {
			if p.run(us); len(p.stack.Spans) < depth {
				p.span(fmt.Sprint("level", len(p.stack.Spans)), descend)
			}
		}
		descend()
	})
}

func manyTracks(tracks int) script {
	return newScript(func(p *player) {
		for i := range tracks {
			p.track(fmt.Sprint("task", i))
			p.span("task", func() { p.leaf("step", us) })
		}
	})
}

func handlerOf(t testing.TB, src labels.Source, o Options) http.Handler {
	h, err := NewHandler(src, o)
	require.NoError(t, err)
	return h
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil))
	return w
}

func getJSON[T any](t testing.TB, h http.Handler, format string, args ...any) (v T) {
	t.Helper()
	w := get(h, fmt.Sprintf(format, args...))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &v))
	return v
}
