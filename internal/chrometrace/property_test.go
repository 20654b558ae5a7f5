package chrometrace_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// However B and E events cross, each E closes the innermost B that it matches.
func TestPairingAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		type begun struct {
			name, category string
			ts             int
		}
		var open []begun
		var list, want []string
		for ts := range 60 {
			e := begun{[]string{"a", "b", "c", "-"}[random.IntN(4)], []string{"x", "y", ""}[random.IntN(3)], ts}
			phase := "E"
			if ts == 0 || random.IntN(2) == 0 {
				phase, open = "B", append(open, e)
			}
			list = append(list, fmt.Sprintf(`%s %s %d "cat":%q`, phase, e.name, ts, e.category))
			for i, b := range slices.Backward(open) {
				if phase == "E" && (e.name == "-" || e.name == b.name) && (e.category == "" || e.category == b.category) {
					want, open = append(want, fmt.Sprint(b.ts, "+", ts-b.ts)), slices.Delete(open, i, i+1)
					break
				}
			}
		}
		spans := check(t, read(t, events(list...))).Spans
		var got []string
		for _, s := range spans {
			if s.Flags&(labels.Open|labels.Forced) == 0 {
				got = append(got, fmt.Sprint(s.Start/1000, "+", s.Wall/1000))
			}
		}
		require.ElementsMatch(t, want, got, list)
		require.Len(t, spans, len(want)+len(open))
	}
}

// A random tree gives the same result as pairs, and as X events in any order.
func TestNestingIgnoresFileOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var pairs, completes []string
		now := 0
		var span func(depth int)
		span = func(depth int) {
			name, start := string(rune('a'+random.IntN(3))), now
			pairs = append(pairs, fmt.Sprint("B ", name, " ", now))
			for range random.IntN(6 - depth) {
				span(depth + 1)
			}
			now++
			pairs = append(pairs, fmt.Sprint("E - ", now))
			completes = append(completes, fmt.Sprint("X ", name, " ", start, " ", now-start))
		}
		span(0)
		random.Shuffle(len(completes), func(i, j int) { completes[i], completes[j] = completes[j], completes[i] })
		require.Equal(t, summary(t, read(t, events(pairs...))), summary(t, read(t, events(completes...))))
	}
}

// A planted span has times in nanoseconds, and a name of its own.
type planted struct {
	name       string
	start, end int64
	parent     int // its place in the list, or -1
}

// plant returns a random tree whose spans often share an end with their parent or
// a sibling. Each is longer than its children by at least step, since of two spans
// that differ only by rounding, nothing tells which is the parent.
func plant(random *rand.Rand, step int64) (spans []planted) {
	now := 10 * step
	gap := func() int64 { return random.Int64N(2) * step * (1 + random.Int64N(20)) }
	var add func(parent, depth int)
	add = func(parent, depth int) {
		place, start, children := len(spans), now, random.IntN(7-depth)
		spans = append(spans, planted{name: fmt.Sprint("s", place), start: start, parent: parent})
		for range children {
			now += gap()
			add(place, depth+1)
		}
		now += gap()
		if children < 2 {
			now += step
		}
		spans[place].end = now
	}
	for range 3 {
		add(-1, 2)
	}
	return spans
}

// selfTimes writes spans as X events or as pairs, and reads them.
func selfTimes(t *testing.T, random *rand.Rand, spans []planted, phases string) (self map[string]int64, parents map[string]string) {
	var list []string
	for _, s := range spans {
		if phases == "X" {
			list = append(list, fmt.Sprintf("X %s %de-3 %de-3", s.name, s.start, s.end-s.start))
		} else {
			list = append(list, fmt.Sprintf(`%c %s %de-3 "id":1`, phases[0], s.name, s.start))
		}
	}
	for _, s := range slices.Backward(spans) {
		if phases != "X" {
			list = append(list, fmt.Sprintf(`%c %s %de-3 "id":1`, phases[1], s.name, s.end))
		}
	}
	if phases == "X" {
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	self, parents = map[string]int64{}, map[string]string{}
	for n := range eventtest.Fold(t, read(t, events(list...))).All() {
		self[n.Name] = n.Self
		if n.Parent != nil {
			parents[n.Name] = n.Parent.Name
		}
	}
	require.Len(t, self, len(spans))
	return self, parents
}

func TestRoundingMovesSelfTimesByNoMore(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for round := range 1500 {
		// Ends move by up to a nanosecond, a microsecond, or one whole millisecond.
		rounding, phases := []int64{1, 1000, 1e6}[round%3], []string{"X", "X", "X", "BE", "be"}[round%5]
		grain := max(rounding/1e6*1e6, 1)
		spans := plant(random, 5*rounding)
		selfBefore, parentsBefore := selfTimes(t, random, spans, phases)

		// Every other round moves one span, and the others move all.
		only, allowed := random.IntN(len(spans)), map[string]int64{}
		for i := range spans {
			if round%2 == 0 && i != only {
				continue
			}
			s := &spans[i]
			for _, end := range []*int64{&s.start, &s.end} {
				by := (random.Int64N(2*rounding/grain+1) - rounding/grain) * grain
				*end += by
				allowed[s.name] += max(by, -by)
				if s.parent >= 0 {
					allowed[spans[s.parent].name] += max(by, -by)
				}
			}
		}
		self, parents := selfTimes(t, random, spans, phases)
		require.Equal(t, parentsBefore, parents, "round %d", round)
		for name, before := range selfBefore {
			require.InDelta(t, before, self[name], float64(allowed[name]), "%s in round %d", name, round)
		}
	}
}

// However spans overlap, each keeps its length, and its self time is what its
// children leave uncovered.
func TestAnyOverlapsGiveATree(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 500 {
		var list []string
		lengths := map[labels.SpanID]int64{}
		for i := range 1 + random.IntN(30) {
			length := random.Int64N(1 << random.IntN(8))
			list, lengths[labels.SpanID(i+1)] = append(list, fmt.Sprint("X s ", random.IntN(100), " ", length)), length*1000
		}
		spans := check(t, read(t, events(list...))).Spans
		require.Len(t, spans, len(list))
		for _, s := range spans {
			require.Equal(t, lengths[s.ID], s.Wall)
			var self int64
			for now := s.Start; now < s.Start+s.Wall; now += 1000 {
				covers := func(c labels.Span) bool { return c.Parent == s.ID && c.Start <= now && now < c.Start+c.Wall }
				if !slices.ContainsFunc(spans, covers) {
					self += 1000
				}
			}
			require.Equal(t, self, s.Self, list)
		}
	}
}

// This shape is quadratic if a step searches the open spans.
func TestCrossingAtScale(t *testing.T) {
	const n = 40_000
	var list []string
	for i := range n {
		list = append(list, fmt.Sprint("B s", i%1000, " ", 10*i, ` "cat":"`, i, `"`), fmt.Sprint("E nothing ", 10*i),
			fmt.Sprint("E - ", 10*(n+i), ` "cat":"`, i, `"`))
	}
	folded, err := tree.Of(read(t, events(list...)))
	require.NoError(t, err)
	var wall int64
	for node := range folded.All() {
		wall += node.Wall
	}
	assert.Equal(t, int64(n*n*10_000), wall)
}

func FuzzRead(f *testing.F) {
	for _, test := range awkward {
		f.Add([]byte(test.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		trace, err := chrometrace.Read(bytes.NewReader(data), chrometrace.Options{})
		if err != nil {
			assert.NotContains(t, err.Error(), "\n")
			return
		}
		summary(t, trace)
	})
}
