package query

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func all(*labels.Span) bool { return true }

func TestNoOptions(t *testing.T) {
	p := newProgram(1)
	check(t, p)
	assert.Same(t, p, Filter(p, Options{}))
	assert.Same(t, p, Filter(p, Options{Deduct: true}))
}

func TestBadOptions(t *testing.T) {
	for _, o := range []Options{{From: -1}, {From: 2, To: 2}, {Depth: -1}, {MinShare: 1.5}, {MinShare: math.NaN()}} {
		require.Error(t, o.Check())
		assert.Equal(t, o.Check(), Filter(newProgram(1), o).Replay(labels.Discard{}))
	}
}

func TestEachViewHasItsOwnID(t *testing.T) {
	p := newProgram(1)
	id := func(depth int) [16]byte { return Filter(p, Options{Depth: depth}).Info().ID }
	assert.Equal(t, id(1), id(1))
	assert.NotEqual(t, id(1), id(2))
	assert.NotEqual(t, id(1), id(0))
}

func TestFocus(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		want := sums{}
		var find func([]*call)
		find = func(calls []*call) {
			for _, c := range calls {
				if c.name == "a" || c.name == "b" {
					want.addAll("", []*call{c}, plainName)
				} else {
					find(c.children)
				}
			}
		}
		find(p.roots)
		o := Options{Focus: []string{"a", "b"}}
		assert.Equal(t, want, sumsOf(t, Filter(p, o)))
		assert.Equal(t, want, sumsOf(t, Filter(summed(t, p, all), o)))
		assert.Len(t, check(t, Filter(p, o)).marks, p.marks)
	})
}

// prune is the model of the filters that drop subtrees. It returns what the
// calls take from their parent.
func (s sums) prune(under string, calls []*call, deduct bool, drop func(string) bool) (lost sum) {
	for _, c := range calls {
		path, own := under+"/"+c.name, c.sum()
		below := own
		if !drop(path) {
			below = s.prune(path, c.children, deduct, drop)
			if deduct {
				own.wall, own.cpu = own.wall-below.wall, own.cpu-below.cpu
			} else {
				own.self, own.selfCPU = own.self+below.wall, own.selfCPU+below.cpu
				below = sum{}
			}
			s.add(path, own)
		}
		if !c.concurrent() {
			lost.wall, lost.cpu = lost.wall+below.wall, lost.cpu+below.cpu
		}
	}
	return lost
}

func TestIgnore(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		for _, deduct := range []bool{false, true} {
			want := sums{}
			want.prune("", p.roots, deduct, func(path string) bool { return strings.HasSuffix(path, "/c") })
			src := Filter(p, Options{Ignore: []string{"c"}, Deduct: deduct})
			assert.Equal(t, want, sumsOf(t, src))
			assert.Len(t, check(t, src).marks, p.marks)
		}
	})
}

func TestIgnoreSums(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		// Sums cannot tell which spans of a path were concurrent, so keep to one track.
		oneTrack := events.NewLog(p.Info())
		require.NoError(t, p.Replay(&evicter{Log: oneTrack, evict: func(s *labels.Span) bool { return s.Track.ID != 0 }}))
		deep := func(s *labels.Span) bool { return s.Depth > 1 }
		shallow := func(s *labels.Span) bool { return s.Depth <= 1 }
		for _, o := range []Options{{Ignore: []string{"c"}}, {Ignore: []string{"c"}, Deduct: true}, {MinShare: 0.1}} {
			want := sumsOf(t, Filter(oneTrack, o))
			for _, evict := range []func(*labels.Span) bool{all, deep, shallow} {
				assert.Equal(t, want, sumsOf(t, Filter(summed(t, oneTrack, evict), o)))
			}
		}
	})
}

func TestIgnoreOverlappingChildren(t *testing.T) {
	src := fanOut()
	ignored := Filter(src, Options{Ignore: []string{"query"}, Deduct: true})
	assert.Equal(t, sums{"/request": {1, 40, 40, -1, -1}}, sumsOf(t, ignored))
	assert.Empty(t, notesOf(t, ignored))
	ignored = Filter(summed(t, src, all), Options{Ignore: []string{"query"}, Deduct: true})
	assert.Equal(t, sums{"/request": {1, 40, 40, -1, -1}}, sumsOf(t, ignored))
}

// fanOut is a context span from 0 to 100 with children from 10 to 60 and 20 to 70.
func fanOut() labels.Source {
	log := events.NewLog(labels.Info{})
	paths, track := log.Info().Paths, &labels.Track{Loose: true}
	request := paths.Child(labels.Root, "request")
	query := paths.Child(request, "query")
	spans := []labels.Span{
		{ID: 1, Path: request, Wall: 100, Self: 40},
		{ID: 2, Parent: 1, Path: query, Start: 10, Wall: 50, Self: 50},
		{ID: 3, Parent: 1, Path: query, Start: 20, Wall: 50, Self: 50},
	}
	for i := range spans {
		s := &spans[i]
		s.Root, s.Track, s.CPU, s.SelfCPU, s.Iterations = 1, track, labels.Unknown, labels.Unknown, 1
		log.Begin(s)
	}
	for _, i := range []int{1, 2, 0} {
		log.End(&spans[i])
	}
	return log
}

func TestDepth(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		want := sums{}
		want.prune("", p.roots, false, func(path string) bool { return strings.Count(path, "/") > 2 })
		assert.Equal(t, want, sumsOf(t, Filter(p, Options{Depth: 2})))
		assert.Equal(t, want, sumsOf(t, Filter(summed(t, p, all), Options{Depth: 2})))
		assert.Len(t, check(t, Filter(p, Options{Depth: 2})).marks, p.marks)
	})
}

func TestMinShare(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		whole, total := sumsOf(t, p), int64(0)
		for _, root := range p.roots {
			total += root.Wall
		}
		want := sums{}
		want.prune("", p.roots, false, func(path string) bool {
			for other, s := range whole {
				if strings.HasPrefix(other, path) && s.wall*16 >= total {
					return false
				}
			}
			return true
		})
		src := Filter(p, Options{MinShare: 1.0 / 16})
		assert.Equal(t, want, sumsOf(t, src))
		check(t, src)
	})
}

func TestSplit(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		for _, label := range []string{"a", ""} {
			want := sums{}.addAll("", p.roots, func(c *call) string {
				if k, ok := c.Attrs.Get("k"); ok && (c.name == label || label == "") {
					return c.name + " [k=" + k.Text() + "]"
				}
				return c.name
			})
			src := Filter(p, Options{Split: map[string]string{label: "k"}})
			assert.Equal(t, want, sumsOf(t, src))
			assert.Len(t, check(t, src).marks, p.marks)
		}
	})
}

func (c *call) path() string {
	if c == nil {
		return ""
	}
	return c.parent.path() + "/" + c.name
}

func TestByTrack(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		want, unknown := sums{}, sums{}
		for _, c := range p.calls {
			want.add("/"+c.Track.Name+c.path(), c.sum())
			unknown.add("/"+unknownTrack+c.path(), c.sum())
		}
		assert.Equal(t, want, sumsOf(t, Filter(p, Options{ByTrack: true})))
		assert.Equal(t, unknown, sumsOf(t, Filter(summed(t, p, all), Options{ByTrack: true})))
		replay(t, Filter(p, Options{ByTrack: true})).adds()
	})
}

func TestInvert(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		for _, o := range []Options{{}, {Depth: 2}, {ByTrack: true}, {ByTrack: true, Depth: 1}} {
			want := sums{}
			for _, c := range p.calls {
				path := ""
				if o.ByTrack {
					path = "/" + c.Track.Name
				}
				for caller, depth := c, 1; caller != nil; caller, depth = caller.parent, depth+1 {
					path += "/" + caller.name
					if caller.parent == nil || depth == o.Depth {
						want.add(path, sum{1, c.Self, c.Self, c.SelfCPU, c.SelfCPU})
						break
					}
					want.add(path, sum{1, c.Self, 0, c.SelfCPU, 0})
				}
			}
			o.Invert = true
			assert.Equal(t, want, sumsOf(t, Filter(p, o)))
			assert.EqualValues(t, p.marks, fold(t, Filter(p, o)).Marks.Count("mark"))
		}
	})
}

func TestWindow(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		from := p.rng.Int64N(300)
		to := from + 1 + p.rng.Int64N(300)
		got := replay(t, Filter(p, Options{From: time.Duration(from), To: time.Duration(to)})).adds()
		for _, c := range p.calls {
			start, end := max(c.Start, from), min(c.Start+c.Wall, to)
			s, kept := got.spans[c.ID]
			require.Equal(t, start < end, kept)
			switch {
			case end-start == c.Wall:
				assert.Equal(t, c.Span, s)
			case kept:
				assert.Equal(t, [2]int64{start, end}, [2]int64{s.Start, s.Start + s.Wall})
				assert.True(t, s.CPU == labels.Unknown && s.SelfCPU == labels.Unknown && s.Values == nil)
			}
		}
		inside := slices.DeleteFunc(replay(t, p).marks, func(m labels.Event) bool { return m.Time < from || m.Time >= to })
		assert.Len(t, got.marks, len(inside))
	})
}

func TestNotes(t *testing.T) {
	src := fanOut()
	for _, test := range []struct {
		src  labels.Source
		o    Options
		want []string
	}{
		{src, Options{Focus: []string{"x", "y"}}, []string{"0 no label matches the focus: x, y"}},
		{src, Options{Ignore: []string{"x"}}, []string{"0 no label matches what to ignore: x"}},
		{src, Options{From: 100}, []string{"0 no span is in the time window: "}},
		{src, Options{To: 65}, []string{
			"2 spans were cut by the time window, so their CPU time is unknown: "}},
		{summed(t, src, all), Options{To: 65}, []string{
			"3 spans were kept only as sums, and are left out of the time window: ",
			"0 no span is in the time window: "}},
		{summed(t, src, all), Options{Split: map[string]string{"query": "sql"}}, []string{
			"2 spans were kept only as sums, and could not be split: ",
			`0 no span has the attribute "sql" to split by: query`}},
	} {
		assert.Equal(t, test.want, notesOf(t, Filter(test.src, test.o)))
	}
}

func TestFiltersTogether(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		o := Options{Ignore: []string{"d"}, Focus: []string{"a|b"}, Split: map[string]string{"": "k"},
			Depth: 3, MinShare: 0.02}
		check(t, Filter(Concat(p, newProgram(100)), o))
		o.From, o.To, o.ByTrack = 50, 400, true
		replay(t, Filter(p, o)).adds()
	})
}

// failing is a source whose replays fail from a given one on.
type failing struct {
	labels.Source
	left int
}

var errRead = errors.New("read failed")

func (f *failing) Replay(sink labels.Sink) error {
	if f.left--; f.left < 0 {
		return errRead
	}
	return f.Source.Replay(sink)
}

func TestAnErrorInAnyReadingIsReturned(t *testing.T) {
	o := Options{From: 50, Ignore: []string{"d"}, Focus: []string{"a"}, Split: map[string]string{"": "k"},
		ByTrack: true, Invert: true, MinShare: 0.01}
	for left := 0; ; left++ {
		src := &failing{newProgram(3), left}
		err := Filter(Concat(src, fanOut()), o).Replay(labels.Discard{})
		if src.left >= 0 {
			require.NoError(t, err)
			return
		}
		require.ErrorIs(t, err, errRead)
	}
}

func TestParentsInACycle(t *testing.T) {
	log := events.NewLog(labels.Info{})
	paths := log.Info().Paths
	path := paths.Child(paths.Child(labels.Root, "a"), "b")
	for id := range labels.SpanID(2) {
		s := labels.Span{ID: 1 + id, Parent: 2 - id, Track: new(labels.Track), Path: path, Wall: 1, Self: 1}
		log.Begin(&s)
		log.End(&s)
	}
	o := Options{Focus: []string{"a"}, Split: map[string]string{"": "k"}}
	assert.Equal(t, sums{"/a/b": {2, 2, 2, 0, 0}}, sumsOf(t, Filter(log, o)))
}

func TestFocusAndInvertGiveTheCallers(t *testing.T) {
	// own is the time of c, less that of the spans of its name that it holds.
	var own func(c *call, name string) (wall, cpu int64)
	own = func(c *call, name string) (wall, cpu int64) {
		wall, cpu = c.Self, c.SelfCPU
		for _, child := range c.children {
			if !child.concurrent() && child.name != name {
				w, u := own(child, name)
				wall, cpu = wall+w, cpu+u
			}
		}
		return wall, cpu
	}
	for seed := range uint64(60) {
		p := newProgram(seed)
		if mixesConcurrency(t, p) {
			continue
		}
		want := sums{}
		for _, c := range p.calls {
			wall, cpu := own(c, c.name)
			for path, caller := "", c; caller != nil && (c.name == "a" || c.name == "b"); caller = caller.parent {
				path += "/" + caller.name
				if caller.parent == nil {
					want.add(path, sum{1, wall, wall, cpu, cpu})
				} else {
					want.add(path, sum{1, wall, 0, cpu, 0})
				}
			}
		}
		assert.Equal(t, want, sumsOf(t, Filter(p, Options{Focus: []string{"a|b"}, Invert: true})), seed)
	}

	p := newProgram(1)
	assert.Equal(t, []string{"0 no label matches the focus: z"}, notesOf(t, Filter(p, Options{Focus: []string{"z"}, Invert: true})))
	split := fold(t, Filter(p, Options{Focus: []string{"a"}, Split: map[string]string{"a": "k"}, Invert: true}))
	assert.NotNil(t, split.Find("a [k=1]"))
}

// mixesConcurrency reports whether some path has children, and spans both concurrent
// and not. Sums cannot tell under which of them the children were.
func mixesConcurrency(t *testing.T, p *program) bool {
	for n := range fold(t, p).All() {
		if some := n.Flagged(labels.Concurrent); some > 0 && some < n.Count && len(n.Children()) > 0 {
			return true
		}
	}
	return false
}

func TestFoldRecursion(t *testing.T) {
	programs(t, func(t *testing.T, p *program) {
		want := sums{}
		var visit func(path []string, calls []*call)
		visit = func(above []string, calls []*call) {
			for _, c := range calls {
				path := append(slices.Clone(above), c.name)
				path = path[:slices.Index(path, c.name)+1]
				want.add("/"+strings.Join(path, "/"), sum{count: 1, self: c.Self, selfCPU: c.SelfCPU})
				visit(path, c.children)
			}
		}
		visit(nil, p.roots)
		src := Filter(p, Options{FoldRecursion: true})
		got := sumsOf(t, src)
		for path, s := range got {
			got[path] = sum{count: s.count, self: s.self, selfCPU: s.selfCPU}
		}
		assert.Equal(t, want, got)

		folded := eventtest.Fold(t, src)
		assert.EqualValues(t, p.marks, folded.Marks.Count("mark"))
		if mixesConcurrency(t, p) {
			return
		}
		for n := range folded.All() {
			parts := n.Self
			for _, child := range n.Children() {
				parts += child.Wall - child.Measure(labels.Wall).Concurrent.Int64()
			}
			assert.Equal(t, n.Wall, parts, n.Path())
		}
	})
}

func TestFilterAllIsAFilterOfAll(t *testing.T) {
	start := time.Unix(1e9, 0)
	for seed := range uint64(20) {
		var sources []labels.Source
		for i := range uint64(3) {
			sources = append(sources, startingAt{newProgram(3*seed + i), start.Add(time.Duration(100 * i))})
		}
		for _, o := range []Options{{From: 150, To: 400}, {To: 150}, {MinShare: 0.03}, {MinShare: 0.03, Metric: labels.CPU}} {
			apart := Concat(FilterAll(sources, o)...)
			assert.Equal(t, sumsOf(t, Filter(Concat(sources...), o)), sumsOf(t, apart), "%+v", o)
		}
	}
}

type startingAt struct {
	labels.Source
	start time.Time
}

func (s startingAt) Info() labels.Info {
	info := s.Source.Info()
	info.Start = s.start
	return info
}

func TestShareOfAnotherMetric(t *testing.T) {
	log := events.NewLog(labels.Info{})
	for name, cpu := range map[string]int64{"sleeps": 1, "computes": 10} {
		wall := 1000 / cpu
		log.Event(events.Totals(log.Info().Paths.Child(labels.Root, name), &labels.Stats{Count: 1, Wall: wall, CPU: cpu}))
	}
	for m, want := range map[labels.Metric]string{labels.Wall: "sleeps", labels.CPU: "computes"} {
		roots := fold(t, Filter(log, Options{MinShare: 0.5, Metric: m})).Roots
		require.Len(t, roots, 1)
		assert.Equal(t, want, roots[0].Name)
	}
	assert.Equal(t, []string{"0 no span has any cycles to take a share of: "},
		notesOf(t, Filter(log, Options{MinShare: 0.5, Metric: labels.Cycles})))
}

func TestSplitByAPattern(t *testing.T) {
	p := newProgram(2)
	assert.Equal(t, sumsOf(t, Filter(p, Options{Split: map[string]string{"a": "k", "b": "k"}})),
		sumsOf(t, Filter(p, Options{Split: map[string]string{"[ab]": "k"}})))
}
