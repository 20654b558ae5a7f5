package html

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// ticking has an open span with so many ticks, the nth of n microseconds and one more
// between them. It holds the first ticks only as sums.
func ticking(ticks, summed int64) script {
	return newScript(func(p *player) {
		sink, old, main := p.Sink, new(tree.Fold), p.paths.Child(labels.Root, "main")
		p.Begin(p.stack.Push(1<<20, main, 0))
		for n := range ticks {
			p.Sink = sink
			if n < summed {
				p.Sink = old
			}
			p.run(us)
			p.leaf("tick", (n+1)*us)
		}
		open := p.stack.Pop(p.now, p.cpu)
		open.Flags = labels.Open
		sink.End(open)
		old.Replay(sink)
	})
}

func TestSinceAMomentCountsWhatIsHeldOnlyAsSums(t *testing.T) {
	m, err := latestMoment(ticking(100, 20))
	require.NoError(t, err)
	for _, summed := range []int64{0, 20, 100, 150, 200} {
		since, err := tree.Of(m.after(ticking(200, summed)))
		require.NoError(t, err)
		main, tick := since.Find("main"), since.Find("main", "tick")
		assert.Equal(t, []int64{1, 15150 * us, 100 * us}, []int64{main.Count, main.Wall, main.Self}, summed)
		assert.Equal(t, []int64{100, 15050 * us, 15050 * us}, []int64{tick.Count, tick.Wall, tick.SelfCPU}, summed)
		median, _ := tick.Quantile(.5)
		assert.InEpsilonSlice(t, []float64{101 * us, 150 * us, 200 * us}, []float64{tick.PerIteration.Min, median, tick.PerIteration.Max}, .03)
		assert.NotContains(t, fmt.Sprint(since.Notes()), "left out")
	}
}

type answer struct{ Edition edition }

func TestAReadingIsNeverMixedWithAnother(t *testing.T) {
	paths, open := int64(maxLabels+1), 0
	h, err := NewLiveHandler(func() (Snapshot, error) {
		open++
		return Snapshot{
			Source:   newScript(func(p *player) { wide(int(paths)).play(p) }),
			Outdated: func() bool { return true }, Close: func() { open-- },
		}, nil
	})
	require.NoError(t, err)
	first := getJSON[answer](t, h, "/overview").Edition.Reading
	assert.Equal(t, http.StatusOK, get(h, "/label?name=2001&reading="+first).Code)
	paths++
	assert.Equal(t, http.StatusGone, get(h, "/label?name=2001&reading="+first).Code, "its replay is of another trace")
	assert.Equal(t, http.StatusOK, get(h, "/label?name=1&reading="+first).Code)
	for range maxReadings {
		assert.NotEqual(t, first, getJSON[answer](t, h, "/overview").Edition.Reading)
	}
	assert.Equal(t, maxReadings, open)
	assert.Equal(t, http.StatusGone, get(h, "/timeline?from=0&to=9&columns=9&row=0&rows=1&reading="+first).Code)
	h.Close()
	assert.Zero(t, open)
}
