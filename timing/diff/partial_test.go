package diff

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/tree"
)

// timedFor is a run in which 1,000 calls of hash take 100 ms, and some have spans.
func timedFor(calls int64) []phase {
	const each = 100_000
	name := "hash"
	if calls < 1000 {
		name += " (partial)"
	}
	return []phase{
		{path: "main", calls: 1, cpu: 5e6},
		{path: "main/load", calls: 1, cpu: 1e6 + (1000-calls)*each},
		{path: "main/load/" + name, calls: calls, cpu: calls * each},
		{path: "main/load/" + name + "/read", calls: calls, cpu: calls * 1000},
		{path: "main/load/read", calls: 1001 - calls, cpu: (1001 - calls) * 1000},
	}
}

func TestWhenAFunctionIsSwitchedOffIsNoChange(t *testing.T) {
	for _, calls := range [][2]int64{{1000, 10}, {10, 1000}, {10, 700}} {
		r := once(timedFor(calls[0]), timedFor(calls[1]))
		assert.Equal(t, []string{"hash"}, r.Partial)
		self := map[string]float64{}
		for _, c := range r.Changes {
			assert.Equal(t, Same, c.Status, c.Path())
			self[strings.Join(c.Path(), "/")] = c.New.SelfCPU
		}
		assert.Equal(t, map[string]float64{"main": 5e6, "main/load": 101e6, "main/load/read": 1001e3}, self)
		assert.Equal(t, Passed, r.Check(0.1).Outcome)
	}
}

func TestAFunctionThatWasSwitchedOffAndGotSlowerIsItsCallers(t *testing.T) {
	slower := timedFor(1000)
	slower[2].cpu *= 2
	r := once(timedFor(10), slower)
	require.Equal(t, []string{"main", "load"}, r.Changes[0].Path())
	assert.InDelta(t, 100e6, r.Changes[0].Delta, 0)
	assert.Equal(t, Failed, r.Check(0.1).Outcome)
}

func TestAnOutermostFunctionThatWasSwitchedOffStays(t *testing.T) {
	r := once([]phase{{path: "job (partial)", calls: 10, cpu: 1e6}}, []phase{{path: "job", calls: 10, cpu: 9e6}})
	require.Len(t, r.Changes, 1)
	assert.Equal(t, []string{"job (partial)"}, r.Changes[0].Path())
	assert.Equal(t, Slower, r.Changes[0].Status)
}

func TestAnOutermostFunctionThatWasSwitchedOffIsJudgedByTheCostOfACall(t *testing.T) {
	job := func(calls, each int64) []*tree.Tree {
		return runs(run(work("job (partial)", calls, each), work("main", 1, 1e9)))
	}
	assert.Equal(t, Passed, outcome(job(10_000, 1000), job(30_000, 1000)))
	assert.Equal(t, Failed, outcome(job(30_000, 1000), job(10_000, 3000)))
}
