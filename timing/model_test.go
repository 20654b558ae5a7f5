package timing_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// The model adds each tick of the clock to every open span, which is slow and
// plainly right. It shares no arithmetic with the recorder.
type modelSpan struct {
	path     string
	real     timing.Span
	ctx      context.Context
	stack    *modelStack // nil for a context span
	children []*modelSpan
	inner    *modelSpan // the last that timing.Begin put under a span without a stack
	open     bool
	sums
}

type modelStack struct {
	track  *modelTrack
	co     *timing.Coroutine
	base   string
	spans  []*modelSpan
	closed bool
}

type modelTrack struct {
	real    *timing.Track
	cpu     bool
	stacks  []*modelStack
	running *modelStack
}

type model struct {
	rand   *rand.Rand
	clock  *timingtest.Clock
	rec    *timing.Recorder
	tracks []*modelTrack
	spans  []*modelSpan
	open   []*modelSpan
}

func pick[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

func (m *model) name() string {
	return pick(m.rand, []string{"a", "b", "", "a rather long name, number 1", "a rather long name, number 2"})
}

func (m *model) attrs() []labels.Attr {
	if m.rand.IntN(4) > 0 {
		return nil
	}
	return []labels.Attr{labels.Int("n", m.rand.Int()), labels.String("s", string(make([]byte, m.rand.IntN(3000))))}
}

func (m *model) addTrack(t *timing.Track, cpu bool, base string) {
	mt := &modelTrack{real: t, cpu: cpu}
	mt.running = &modelStack{track: mt, base: base}
	mt.stacks = []*modelStack{mt.running}
	m.tracks = append(m.tracks, mt)
}

func (s *modelStack) path() string {
	if len(s.spans) == 0 {
		return s.base
	}
	return s.spans[len(s.spans)-1].path
}

func (m *model) add(sp *modelSpan) {
	sp.open, sp.Count = true, 1
	if sp.stack == nil || !sp.stack.track.cpu {
		sp.NoCPU = 1
	}
	if sp.stack != nil {
		sp.stack.spans = append(sp.stack.spans, sp)
	}
	m.spans, m.open = append(m.spans, sp), append(m.open, sp)
}

func (s *modelStack) unwind(to *modelSpan) {
	for len(s.spans) > 0 {
		top := s.spans[len(s.spans)-1]
		s.spans, top.open = s.spans[:len(s.spans)-1], false
		if top == to {
			return
		}
		top.Forced = 1
	}
}

func (m *model) tick(d int64, cpu bool) {
	if cpu {
		m.clock.Run(time.Duration(d))
	} else {
		m.clock.Wait(time.Duration(d))
	}
	m.open = slices.DeleteFunc(m.open, func(sp *modelSpan) bool { return !sp.open })
	for _, sp := range m.open {
		innermost := !slices.ContainsFunc(sp.children, func(c *modelSpan) bool { return c.open })
		used := int64(0)
		if s := sp.stack; s != nil {
			innermost = s.spans[len(s.spans)-1] == sp
			if cpu && s.track.cpu && s.track.running == s {
				used = d
			}
		}
		sp.Wall += d
		sp.CPU += used
		if innermost {
			sp.Self += d
			sp.SelfCPU += used
		}
	}
}

func (m *model) step() {
	t := pick(m.rand, m.tracks)
	recent := &modelSpan{}
	if len(m.open) > 0 {
		recent = m.open[max(len(m.open)-1-int(m.rand.ExpFloat64()*3), 0)]
	}
	switch n := m.rand.IntN(100); {
	case n < 25:
		m.tick(m.rand.Int64N(1<<m.rand.IntN(24)), n < 15)
	case n < 50:
		name := m.name()
		if span := t.real.Begin(name, m.attrs()...); !t.running.closed {
			m.add(&modelSpan{path: t.running.path() + "/" + name, real: span, stack: t.running})
		}
	case n < 58:
		m.start(recent)
	case n < 86:
		recent.real.End()
		m.end(recent)
	case n < 90:
		if recent.stack != nil && recent.open {
			name := m.name()
			span := recent.real.Next(name, m.attrs()...)
			m.end(recent)
			m.add(&modelSpan{path: recent.stack.path() + "/" + name, real: span, stack: recent.stack})
		}
	case n < 92 && len(m.spans) > 0:
		old := pick(m.rand, m.spans)
		old.real.End()
		m.end(old)
	case n < 93 && recent.Count > 0:
		m.addTrack(recent.real.Track("child"), true, recent.path)
	case n < 94:
		m.addTrack(m.rec.WallTrack("io"), false, "")
	case n < 95:
		t.stacks = append(t.stacks, &modelStack{
			track: t, co: t.real.Coroutine("co"), base: t.running.path(), closed: t.stacks[0].closed,
		})
	case n < 98:
		if t.running = pick(m.rand, t.stacks); t.running.closed {
			t.running = t.stacks[0]
		}
		t.real.Switch(t.running.co)
	case n < 99:
		t.real.Close()
		for _, s := range t.stacks {
			s.unwind(nil)
			s.closed = true
		}
		m.tracks = slices.DeleteFunc(m.tracks, func(o *modelTrack) bool { return o == t && m.rand.IntN(8) > 0 })
		m.addTrack(m.rec.Track("next"), true, "")
	default:
		if s := pick(m.rand, t.stacks); s.co != nil {
			s.co.Close()
			s.unwind(nil)
			if s.closed = true; t.running == s {
				t.running = t.stacks[0]
			}
		}
	}
}

func (m *model) start(parent *modelSpan) {
	ctx := parent.ctx
	if ctx == nil {
		ctx = parent.real.Context(timing.NewContext(context.Background(), m.rec))
	}
	name := m.name()
	sp := &modelSpan{path: parent.path + "/" + name}
	sp.ctx, sp.real = timing.Start(ctx, name, m.attrs()...)
	parent.children = append(parent.children, sp)
	m.add(sp)
}

func (m *model) end(sp *modelSpan) {
	if sp.open && sp.stack != nil {
		sp.stack.unwind(sp)
	}
	for inner := sp.inner; sp.open && inner != nil && inner.open; inner = inner.inner {
		inner.open, inner.Forced = false, 1
	}
	sp.open = false
}

func (m *model) want() map[string]sums {
	want := map[string]sums{}
	for _, sp := range m.spans {
		s := want[sp.path]
		s.add(sp.sums)
		if sp.open {
			s.Open++
		}
		want[sp.path] = s
	}
	return want
}

func newModel(seed uint64, open func(timing.Option) *timing.Recorder) *model {
	m := &model{rand: rand.New(rand.NewPCG(seed, 1)), clock: timingtest.NewClock()}
	m.rec = open(timing.WithClock(m.clock))
	m.addTrack(m.rec.Track("main"), true, "")
	return m
}

func TestRandomProgramsMatchTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(scale(4, 24)) {
		kind := []string{"memory", "file", "ring", "stream"}[seed%4]
		t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
			var streamed bytes.Buffer
			m := newModel(seed, func(clock timing.Option) *timing.Recorder {
				switch kind {
				case "memory":
					return timing.New(clock)
				case "stream":
					return timing.Stream(&streamed, clock)
				case "ring":
					return create(t, clock, timing.WithRing(48<<20))
				}
				return create(t, clock)
			})
			steps := 1500
			if seed == 0 || seed < 4 && (longRuns || races) {
				steps = 12_000 // enough for old chunks to be folded
			}
			views := map[string]sums{}
			view := m.rec.View()
			for round := range 4 {
				for range steps {
					m.step()
				}
				want := m.want()
				require.Equal(t, want, sumsOf(m.rec.Snapshot()), "snapshot %d", round)
				require.Equal(t, want, sumsOf(fold(t, m.rec.Events())), "events %d", round)
				require.Equal(t, want, sumsOf(fold(t, written(t, m.rec))), "written %d", round)
				for path, part := range sumsOf(view.Take()) {
					s := views[path]
					s.add(part)
					views[path] = s
				}
				for path, s := range want {
					require.Equal(t, s.times(), views[path].times(), "the parts of %q add up", path)
				}
			}
			require.NoError(t, m.rec.Close())
			for _, sp := range m.spans {
				if sp.open {
					sp.open, sp.Forced = false, 1
				}
			}
			live := m.rec.Snapshot()
			require.Equal(t, m.want(), sumsOf(live))
			if kind == "stream" {
				requireSameTree(t, live, fold(t, parse(t, streamed.Bytes())))
			} else if kind != "memory" {
				requireSameTree(t, live, fold(t, read(t, m.rec.Path())))
			}
		})
	}
}

func create(t testing.TB, opts ...timing.Option) *timing.Recorder {
	t.Helper()
	rec, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = rec.Close() })
	return rec
}
