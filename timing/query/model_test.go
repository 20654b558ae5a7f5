package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A call is a span of a random program, with its relatives at hand. Tests work
// out what a filter should give by plain recursion over calls.
type call struct {
	labels.Span
	name     string
	parent   *call
	children []*call
}

func (c *call) concurrent() bool { return c.Flags&labels.Concurrent != 0 }

type program struct {
	*events.Log
	roots, calls []*call
	marks        int

	rng    *rand.Rand
	tracks [][]func()
}

// newProgram returns a trace whose tracks are interleaved at random, so that
// children come before, within and after their parents.
func newProgram(seed uint64) *program {
	p := &program{Log: events.NewLog(labels.Info{}), rng: rand.New(rand.NewPCG(seed, 1))}
	for range 2 {
		track, now := p.newTrack(false), int64(0)
		for range 3 {
			root := p.call(nil, track, now, 4)
			p.roots, now = append(p.roots, root), now+root.Wall
		}
	}
	for len(p.tracks) > 0 {
		i := p.rng.IntN(len(p.tracks))
		n := min(1+p.rng.IntN(10), len(p.tracks[i]))
		for _, event := range p.tracks[i][:n] {
			event()
		}
		if p.tracks[i] = p.tracks[i][n:]; len(p.tracks[i]) == 0 {
			p.tracks = slices.Delete(p.tracks, i, i+1)
		}
	}
	return p
}

func (p *program) newTrack(loose bool) *labels.Track {
	p.tracks = append(p.tracks, nil)
	id := len(p.tracks) - 1
	return &labels.Track{ID: uint64(id), Name: fmt.Sprint("t", id%3), Loose: loose}
}

func (p *program) call(parent *call, track *labels.Track, start int64, levels int) *call {
	emit := func(event func()) { p.tracks[track.ID] = append(p.tracks[track.ID], event) }
	c := &call{name: string(rune('a' + p.rng.IntN(4))), parent: parent}
	p.calls = append(p.calls, c)
	c.ID, c.Track, c.Start, c.Iterations = labels.SpanID(len(p.calls)), track, start, 1
	c.Root = c.ID
	if parent != nil {
		c.Parent, c.Root, c.Path = parent.ID, parent.Root, parent.Path
		parent.children = append(parent.children, c)
		if parent.Track == track {
			c.Depth = parent.Depth + 1
		} else {
			c.Flags = labels.Concurrent
		}
	}
	c.Path = p.Info().Paths.Child(c.Path, c.name)
	if k := p.rng.IntN(3); k > 0 {
		c.Attrs, _ = c.Attrs.Append(labels.Int("k", k))
	}
	emit(func() { p.Begin(&c.Span) })
	c.Self = 1 + p.rng.Int64N(100)
	c.SelfCPU = p.rng.Int64N(c.Self + 1)
	c.Wall, c.CPU = c.Self/2, c.SelfCPU
	for range p.rng.IntN(min(levels, 3) + 1) {
		if p.rng.IntN(4) == 0 {
			p.call(c, p.newTrack(p.rng.IntN(2) == 0), start+c.Wall, levels-1)
			continue
		}
		child := p.call(c, track, start+c.Wall, levels-1)
		c.Wall += child.Wall
		c.CPU += child.CPU
	}
	if p.rng.IntN(4) == 0 {
		mark := eventtest.Mark(track, c.ID, "mark", start+c.Wall)
		emit(func() { p.Event(mark) })
		p.marks++
	}
	c.Wall += c.Self - c.Self/2
	c.Values = new(labels.Values)
	c.Values.Set(labels.Cycles, 3*c.CPU, 3*c.SelfCPU)
	emit(func() { p.End(&c.Span) })
	return c
}

// programs runs a test on many random programs.
func programs(t *testing.T, test func(t *testing.T, p *program)) {
	for seed := range uint64(60) {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, newProgram(seed)) }) {
			return
		}
	}
}

type sum struct{ count, wall, self, cpu, selfCPU int64 }

// sums is a tree by path.
type sums map[string]sum

func (s sums) add(path string, o sum) {
	old := s[path]
	s[path] = sum{old.count + o.count, old.wall + o.wall, old.self + o.self, old.cpu + o.cpu, old.selfCPU + o.selfCPU}
}

func (c *call) sum() sum { return sum{1, c.Wall, c.Self, c.CPU, c.SelfCPU} }

// addAll adds calls and their descendants, as name calls them.
func (s sums) addAll(under string, calls []*call, name func(*call) string) sums {
	for _, c := range calls {
		s.add(under+"/"+name(c), c.sum())
		s.addAll(under+"/"+name(c), c.children, name)
	}
	return s
}

func plainName(c *call) string { return c.name }

func fold(t testing.TB, src labels.Source) *tree.Tree {
	folded, err := tree.Of(src)
	require.NoError(t, err)
	return folded
}

// sumsOf also checks that a metric went the way of CPU time.
func sumsOf(t *testing.T, src labels.Source) sums {
	all := sums{}
	for n := range fold(t, src).All() {
		if n.Count == 0 {
			continue
		}
		all["/"+strings.Join(n.Path(), "/")] = sum{n.Count, n.Wall, n.Self, n.CPU, n.SelfCPU}
		if cycles := n.Measure(labels.Cycles); cycles.Count > 0 {
			require.Equal(t, [2]int64{3 * n.CPU, 3 * n.SelfCPU}, [2]int64{cycles.Total.Int64(), cycles.Self.Int64()})
		}
	}
	return all
}

// A checker holds the events of a source.
type checker struct {
	t      *testing.T
	spans  map[labels.SpanID]labels.Span
	marks  []labels.Event
	tracks map[*labels.Track]bool
}

// replay checks the order of events, and that a second replay is the same.
func replay(t *testing.T, src labels.Source) *checker {
	kept := eventtest.Keep(t, src)
	c := &checker{t: t, tracks: map[*labels.Track]bool{}, spans: map[labels.SpanID]labels.Span{}}
	for _, s := range kept.Spans {
		c.spans[s.ID], c.tracks[s.Track] = s, true
	}
	c.marks, _ = eventtest.Of[*labels.Mark](kept)
	return c
}

// adds checks that each span is its self time and its children.
func (c *checker) adds() *checker {
	children := map[labels.SpanID]int64{}
	for _, s := range c.spans {
		if s.Flags&labels.Concurrent == 0 {
			children[s.Parent] += s.Wall
		}
	}
	for id, s := range c.spans {
		require.Equal(c.t, s.Wall, s.Self+children[id])
	}
	return c
}

// linked checks that parents, roots and paths agree.
func (c *checker) linked(paths *labels.Paths) *checker {
	for id, s := range c.spans {
		parent, ok := c.spans[s.Parent]
		if !ok {
			require.Zero(c.t, s.Parent)
			require.Zero(c.t, s.Flags&labels.Concurrent)
			parent.Root = id
		}
		require.Equal(c.t, parent.Root, s.Root)
		require.Equal(c.t, parent.Path, paths.Parent(s.Path))
	}
	return c
}

func check(t *testing.T, src labels.Source) *checker {
	return replay(t, src).adds().linked(src.Info().Paths)
}

// summed returns src with the spans that evict picks turned into totals, as a
// bounded recorder does.
func summed(t *testing.T, src labels.Source, evict func(*labels.Span) bool) labels.Source {
	e := &evicter{Log: events.NewLog(src.Info()), evict: evict}
	require.NoError(t, src.Replay(e))
	e.sums.Replay(e.Log)
	return e.Log
}

type evicter struct {
	*events.Log
	evict func(*labels.Span) bool
	sums  tree.Fold
}

func (e *evicter) Begin(s *labels.Span) {
	if !e.evict(s) {
		e.Log.Begin(s)
	}
}

func (e *evicter) End(s *labels.Span) {
	if e.evict(s) {
		e.sums.End(s)
	} else {
		e.Log.End(s)
	}
}

func notesOf(t *testing.T, src labels.Source) (all []string) {
	for _, n := range fold(t, src).Notes() {
		all = append(all, fmt.Sprintf("%d %s: %s", n.Count, n.Text, n.Name))
	}
	return all
}
