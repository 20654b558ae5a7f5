package chrometrace_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/chrometrace"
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

// This shape is quadratic if a step searches the open spans.
func TestCrossingAtScale(t *testing.T) {
	const n = 40_000
	var list []string
	for i := range n {
		list = append(list, fmt.Sprint("B s", i%1000, " ", i, ` "cat":"`, i, `"`), fmt.Sprint("E nothing ", i),
			fmt.Sprint("E - ", n+i, ` "cat":"`, i, `"`))
	}
	folded, err := tree.Of(read(t, events(list...)))
	require.NoError(t, err)
	var wall int64
	for node := range folded.All() {
		wall += node.Wall
	}
	assert.Equal(t, int64(n*n*1000), wall)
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
