package gotrace_test

import (
	"bytes"
	"cmp"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
)

const uncoveredNote = "spans lack the scheduler's split, since the execution trace does not cover them"

// recordingStart is how long after a script's trace a recording starts.
const recordingStart = 7

// A recording holds made-up spans. Its methods take times on a script's clock.
type recording struct {
	info  labels.Info
	paths map[labels.SpanID]labels.PathID
	stack events.Stack
	pool  *labels.Track
	edges []edge
}

// An edge is the start or the end of a span.
type edge struct {
	at   int64
	end  bool
	span labels.Span
}

func (r *recording) Begin(sp *labels.Span) { r.edges = append(r.edges, edge{sp.Start, false, *sp}) }

func (r *recording) End(sp *labels.Span) {
	e := edge{sp.Start + sp.Wall, true, *sp}
	if sp.Values != nil {
		e.span.Values = new(*sp.Values)
	}
	r.edges = append(r.edges, e)
}

// Replay is in order of time, as Join needs.
func (r *recording) Replay(sink labels.Sink) error {
	slices.SortStableFunc(r.edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	for _, e := range r.edges {
		if e.end {
			sink.End(&e.span)
		} else {
			sink.Begin(&e.span)
		}
	}
	return nil
}

func (r *recording) Info() labels.Info { return r.info }

func newRecording() *recording {
	return &recording{
		info:  labels.Info{Paths: labels.NewPaths(), Start: scriptStart.Add(recordingStart)},
		paths: map[labels.SpanID]labels.PathID{},
		stack: events.Stack{Track: &labels.Track{ID: 1}},
		pool:  &labels.Track{ID: 2, Loose: true},
	}
}

func (r *recording) join(execution []byte) labels.Source {
	return gotrace.Join(r, func() io.Reader { return bytes.NewReader(execution) })
}

func (r *recording) push(name string, goroutine uint64, at int64) {
	parent := labels.Root
	if top := r.stack.Top(); top != nil {
		parent = top.Path
	}
	id := labels.SpanID(len(r.paths) + 1)
	r.paths[id] = r.Info().Paths.Child(parent, name)
	sp := r.stack.Push(id, r.paths[id], at-recordingStart)
	sp.Goroutine = goroutine
	r.Begin(sp)
}

func (r *recording) pop(goroutine uint64, at int64) {
	sp := r.stack.Pop(at-recordingStart, labels.Unknown)
	if sp.Goroutine != goroutine {
		sp.Goroutine = 0
	}
	r.End(sp)
}

func (r *recording) loose(id, parent labels.SpanID, name string, goroutine uint64, start, end, self int64) {
	r.paths[id] = r.Info().Paths.Child(r.paths[parent], name)
	sp := labels.Span{
		ID: id, Parent: parent, Track: r.pool, Path: r.paths[id], Goroutine: goroutine,
		Start: start - recordingStart, Wall: end - start, Self: self, Iterations: 1,
	}
	r.Begin(&sp)
	r.End(&sp)
}

func TestJoinAgreesWithImport(t *testing.T) {
	r := newRecording()
	r.push("alloc", 1, 300)
	r.stack.Measure(labels.PageFaults, 3)
	r.pop(1, 2300)
	r.loose(2, 0, "held", 2, 200, 2500, 2300)
	r.loose(3, 0, "asleep", 3, 100, 2700, 2600)
	execution := collection().bytes()
	joined, imported := fold(t, r.join(execution)), fold(t, open(t, execution))

	for want := range imported.All() {
		total, _ := splitOf(want)
		if want.Name == "alloc" {
			total[labels.PageFaults] = 3
		}
		assert.Equal(t, total, totalOf(t, joined, want.Path()...), want.Name)
		assert.Equal(t, want.Wall, joined.Find(want.Path()...).Wall, want.Name)
	}
	assert.Empty(t, joined.Notes())
}

// TestJoinAgainstRegions runs random programs whose every span is also a region.
func TestJoinAgainstRegions(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, r := newScript(), newRecording()
		var now uint64 = 10
		later := func() *script {
			now += 1 + random.Uint64N(50)
			return s.at(now)
		}
		var names []string
		for step := 0; step < 1000 || len(names) > 0; step++ {
			switch choice := random.IntN(7); {
			case choice == 0 && step < 1000:
				names = append(names, string(rune('a'+random.IntN(2))))
				later().begin(names[len(names)-1])
				r.push(names[len(names)-1], 1, int64(now))
			case choice == 1 && len(names) > 0:
				later().end(names[len(names)-1])
				r.pop(1, int64(now))
				names = names[:len(names)-1]
			case choice == 2:
				later().block([]string{"sleep", "select", "network"}[random.IntN(3)])
				later().wake(1)
				later().run(1)
			case choice == 3:
				later().syscall()
				later().event(evSyscallEnd)
			case choice == 4:
				later().create(now)
				other := now
				later().yield()
				later().run(other)
				later().pause("read mem stats")
				later().event(evPauseEnd)
				later().exit()
				later().run(1)
			}
		}
		execution := s.bytes()
		joined := fold(t, r.join(execution))
		for want := range fold(t, open(t, execution)).All() {
			for m := range labels.NumMetrics - labels.Cycles {
				m += labels.Cycles
				require.Equal(t, want.Measure(m), find(t, joined, want.Path()...).Measure(m), "seed %d", seed)
			}
		}
	}
}

// sleeper has goroutine 1 asleep from 200 to 600 and runnable until 700. In
// between, goroutine 2 runs from 250 to 650.
func sleeper() *script {
	s := newScript().at(10).create(2).at(200).block("sleep")
	return s.at(250).run(2).at(600).wake(1).at(650).exit().at(700).run(1).at(1000).yield()
}

func TestJoinContextSelf(t *testing.T) {
	r := newRecording()
	r.loose(1, 0, "request", 1, 100, 900, 300)
	r.loose(2, 1, "b", 2, 400, 500, 100)
	r.loose(3, 1, "a", 2, 300, 550, 250)
	r.loose(4, 1, "outlives", 1, 750, 950, 200)
	r.loose(5, 1, "c", 2, 520, 650, 130)
	tr := fold(t, r.join(sleeper().bytes()))

	assert.Equal(t, split{
		labels.Running: 150, labels.Runnable: 50, labels.Blocked: 100, labels.BlockedSleep: 100,
	}, selfOf(t, tr, "request"))
	assert.Equal(t, split{labels.Running: 250}, totalOf(t, tr, "request", "a"))
}

func TestJoinTrackHandedOver(t *testing.T) {
	r := newRecording()
	r.push("outer", 1, 100)
	r.push("theirs", 2, 300)
	r.pop(2, 400)
	r.push("moved", 2, 500)
	r.pop(1, 800)
	r.pop(1, 900)
	tr := fold(t, r.join(sleeper().bytes()))

	assert.Equal(t, split{labels.Running: 200, labels.Blocked: 200, labels.BlockedSleep: 200}, selfOf(t, tr, "outer"))
	assert.Equal(t, split{labels.Running: 100}, totalOf(t, tr, "outer", "theirs"))
	assert.Zero(t, find(t, tr, "outer", "moved").Metrics())
	assert.Equal(t, []labels.Note{{
		Text: "spans lack the scheduler's split, since they ended on another goroutine", Name: "moved", Count: 1,
	}}, eventtest.Bare(tr.Notes()))
}

func TestJoinPastTheEnd(t *testing.T) {
	const late = int64(time.Second)
	r := newRecording()
	r.push("main", 1, 100)
	r.push("early", 1, 150)
	r.pop(1, 800)
	r.pop(1, late)
	whole := sleeper().bytes()

	for _, execution := range [][]byte{whole, append(whole, evBatch, 2), whole[:20], nil} {
		tr := fold(t, r.join(execution))
		assert.Equal(t, late-100, find(t, tr, "main").Wall)
		assert.Zero(t, find(t, tr, "main").Metrics())
		assert.Equal(t, len(execution) >= len(whole), find(t, tr, "main", "early").Metrics() != 0)
		assert.Contains(t, eventtest.Bare(tr.Notes()), labels.Note{Text: uncoveredNote, Name: "main", Count: 1})
	}
}

// On Windows the trace has a clock of its own, which drifts.
func TestJoinFollowsMonotonicClock(t *testing.T) {
	s := newScript()
	s.skew = uint64(time.Hour)
	s.bytes()
	s.skew += 300
	s.at(1000).startGeneration().at(1100).block("sleep").at(1200).wake(1).at(1210).run(1).at(1300).yield()
	r := newRecording()
	r.loose(1, 0, "nap", 1, 1050, 1250, 200)
	assert.EqualValues(t, 100, totalOf(t, fold(t, r.join(s.bytes())), "nap")[labels.BlockedSleep])
}

func TestJoinWithoutTrace(t *testing.T) {
	r := newRecording()
	r.loose(1, 0, "span", 0, 100, 200, 100)
	joined := gotrace.Join(r, func() io.Reader { return nil })
	assert.Equal(t, spans(t, r), spans(t, joined))
	assert.Empty(t, fold(t, joined).Notes())
}
