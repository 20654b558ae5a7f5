package diff

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func work(path string, calls, each int64) phase {
	return phase{path: path, calls: calls, cpu: calls * each}
}

// of returns a closed run of a program.
func of(program string, phases ...phase) *tree.Tree {
	t := run(phases...)
	t.Info.Program, t.Info.State = program, labels.Closed
	return t
}

func runs(trees ...*tree.Tree) []*tree.Tree { return trees }

func outcome(before, after []*tree.Tree) Outcome { return Compare(before, after).Check(0.1).Outcome }

func TestABenchmarkIsJudgedByTheCostOfACall(t *testing.T) {
	bench := func(rounds, a, b int64) []*tree.Tree {
		return runs(of("p.test", work("Benchmark", 1, rounds), work("Benchmark/a", rounds, a), work("Benchmark/b", rounds, b)))
	}
	before := bench(3000, 900, 100)
	r := Compare(before, bench(1070, 2700, 100))
	first := r.Changes[0]
	assert.Equal(t, "Benchmark/a 5.4e+06 slower more CPU", summary(r)[0])
	assert.True(t, first.ByCall)
	from, to := first.PerCall()
	assert.Equal(t, [2]float64{900, 2700}, [2]float64{from, to})
	assert.Equal(t, []string{"Benchmark/a: self wall time per call"}, sure(r, 0.1))

	for _, o := range []Options{{}, {ByName: true}} {
		assert.Equal(t, Passed, o.Compare(before, bench(7500, 300, 100)).Check(0.1).Outcome, "b is called more, since a got faster")
		assert.Equal(t, Passed, o.Compare(before, bench(3900, 900, 100)).Check(0.1).Outcome, "the loop overshot its time")
		assert.Equal(t, Failed, o.Compare(before, bench(6000, 900, 100)).Check(0.1).Outcome, "twice the work")
	}
	assert.Equal(t, Passed, Options{Stat: Sum}.Compare(before, bench(1070, 2700, 100)).Check(0.1).Outcome)
	assert.Equal(t, Passed, Options{Stat: Avg}.Compare(runs(run(work("a", 1, 9))), runs(run(work("a", 5, 9)))).Check(0.1).Outcome)
}

func TestABenchmarkMayRunForAnyTime(t *testing.T) {
	benchmark := func(iterations, each int64) []*tree.Tree {
		var fold tree.Fold
		paths := labels.NewPaths()
		time := iterations * each
		stats := labels.Stats{Count: 4, Wall: time, Self: time, CPU: time, SelfCPU: time}
		stats.PerIteration.Iterations = iterations
		fold.Event(events.Totals(paths.Child(labels.Root, "p.BenchmarkParse"), &stats))
		return runs(fold.Finish(labels.Info{Paths: paths, Program: "p.test"}))
	}
	assert.Equal(t, Passed, outcome(benchmark(100_000, 10_000), benchmark(210_000, 10_000)))
	assert.Equal(t, Failed, outcome(benchmark(100_000, 10_000), benchmark(210_000, 13_000)))
}

func TestTheFakeTimeOfABubbleHidesNoRealGrowth(t *testing.T) {
	tests := func(cpu int64) []*tree.Tree {
		var fold tree.Fold
		paths := labels.NewPaths()
		const hour = 3600e9
		fold.Event(events.Note(labels.Note{Kind: "bubble"}))
		fold.Event(events.Totals(paths.Child(labels.Root, "TestTimeout.func1"),
			&labels.Stats{Count: 1, Wall: hour, Self: hour, CPU: labels.Unknown, SelfCPU: labels.Unknown}))
		fold.Event(events.Totals(paths.Child(labels.Root, "TestWork"), &labels.Stats{Count: 1, Wall: cpu, Self: cpu, CPU: cpu, SelfCPU: cpu}))
		return runs(fold.Finish(labels.Info{Paths: paths}))
	}
	assert.Equal(t, Passed, outcome(tests(20e6), tests(21e6)))
	assert.Equal(t, Failed, outcome(tests(20e6), tests(100e6)))
}

func TestMoreCallsOfFixedWorkFail(t *testing.T) {
	for _, program := range []string{"server", "p.test"} {
		side := func(queries int64) []*tree.Tree {
			one := of(program, work("main", 1, 1e6), work("main/query", queries, 1000))
			return runs(one, one)
		}
		assert.Equal(t, Failed, outcome(side(100), side(130)), program)
	}
}

func TestFewerAndDearerCallsThatSaveTimePass(t *testing.T) {
	side := func(calls, each int64) []*tree.Tree {
		return runs(of("db", work("main", 1, 1e5), work("main/write", calls, each), work("main/write/sync", calls, each)))
	}
	assert.Equal(t, Passed, outcome(side(1000, 1000), side(100, 5000)))
	assert.Equal(t, Failed, outcome(side(1000, 1000), side(100, 10_000)))
}

func TestRunsAreGroupedByProgram(t *testing.T) {
	suite := func(slow int64) (all []*tree.Tree) {
		for i := range int64(5) {
			each := 1000 * int64(math.Pow10(int(i)))
			if i == 0 {
				each *= slow
			}
			all = append(all, of(fmt.Sprint("p", i, ".test"), work(fmt.Sprint("Test", i), 1, each)))
		}
		return all
	}
	r := Compare(suite(1), suite(3))
	assert.Equal(t, [3]int{5, 1, 1}, [3]int{r.Programs, r.OldRuns, r.NewRuns})
	assert.Equal(t, "p0.test", r.Changes[0].Program())
	assert.EqualValues(t, 11_113_000, r.Total.New.Wall)
	assert.Contains(t, sure(r, 0.1), "Test0: self wall time", "it is a ten-thousandth of the suite")

	lacking := Compare(suite(1), suite(1)[1:]).Check(0.1)
	assert.Equal(t, Undecided, lacking.Outcome)
	assert.Equal(t, []string{"p0.test: there is no new run with spans"}, lacking.Doubts)
	assert.Equal(t, Passed, outcome(suite(1)[1:], suite(1)), "a package was added")

	renamed := Compare(runs(of("old.exe", work("a", 1, 100))), runs(of("new.exe", work("a", 1, 200))))
	assert.Equal(t, []string{"a 100 slower more CPU"}, summary(renamed))
	assert.Empty(t, renamed.Changes[0].Program())

	// Runs that do different work under one name have medians of zero.
	before, after := suite(1)[:3], suite(300)[:3]
	for _, one := range slices.Concat(before, after) {
		one.Info.Program = "tool"
	}
	assert.Equal(t, Slower, Compare(before, after).Changes[0].Status)
	assert.Equal(t, Failed, outcome(before, after))
}

func TestMoreRunsNeverCatchLess(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		var sides [2][]*tree.Tree
		factor, spread := 1+math.Exp(5*rng.Float64()-1)/2, rng.Float64()/3
		for side, size := range [2]float64{1e6, 1e6 * factor} {
			for range 1 + rng.IntN(4) {
				sides[side] = append(sides[side], of("p", work("job", 1, int64(size*math.Exp(spread*rng.NormFloat64())))))
			}
		}
		everyPair := true
		for _, before := range sides[0] {
			for _, after := range sides[1] {
				everyPair = everyPair && outcome(runs(before), runs(after)) == Failed
			}
		}
		if everyPair {
			r := Compare(sides[0], sides[1])
			require.Equal(t, Failed, r.Check(0.1).Outcome)
			require.Equal(t, Slower, r.Changes[0].Status)
		}
	}
}

func TestRunsThatAreNotWholeCannotPass(t *testing.T) {
	jobs := func(n int64, state labels.State) *tree.Tree {
		one := of("p", work("job", n, 1000))
		one.Info.State = state
		return one
	}
	noted := func(kind string) *tree.Tree {
		var fold tree.Fold
		fold.Event(events.Note(labels.Note{Kind: kind, Text: "it happened"}))
		one := jobs(100, labels.Closed)
		one.Merge(fold.Finish(labels.Info{}))
		return one
	}
	whole, unclosed := jobs(100, labels.Closed), jobs(100, labels.Died)
	for doubt, sides := range map[string][2][]*tree.Tree{
		"was not closed, as an old run was": {runs(whole, unclosed), runs(whole, whole, jobs(99, labels.Died))},
		"did much less":                     {runs(unclosed), runs(jobs(10, labels.Died))},
		"has no spans":                      {runs(whole), runs(whole, of("p"))},
		"is not whole: it happened":         {runs(whole), runs(noted("cut-short"))},
		"no new run":                        {runs(whole), nil},
		"no old run":                        {nil, runs(whole)},
	} {
		v := Compare(sides[0], sides[1]).Check(0.1)
		assert.Equal(t, Undecided, v.Outcome, doubt)
		assert.False(t, v.TooNoisy, doubt)
		require.Len(t, v.Doubts, 1, doubt)
		assert.Contains(t, v.Doubts[0], doubt)
	}
	assert.Equal(t, Undecided, outcome(nil, nil))
	assert.Equal(t, Passed, outcome(runs(unclosed), runs(unclosed)), "a program that never closes its recorder")
	assert.Equal(t, Passed, outcome(runs(whole), runs(jobs(10, labels.Closed))))
	assert.Equal(t, Passed, outcome(runs(whole), runs(noted("stray-comma"))))
}

func TestNoiseThatCouldHideADoublingIsUndecided(t *testing.T) {
	times := func(each ...int64) (trees []*tree.Tree) {
		for _, ns := range each {
			trees = append(trees, of("p", work("job", 1, ns)))
		}
		return trees
	}
	for _, after := range [][]*tree.Tree{times(100, 400), times(150, 700)} {
		v := Compare(times(100, 400), after).Check(0.1)
		assert.Equal(t, Undecided, v.Outcome)
		assert.True(t, v.TooNoisy)
	}
	v := Compare(times(100, 104, 110), times(108, 117, 119)).Check(0.1)
	assert.Equal(t, Passed, v.Outcome)
	assert.NotEmpty(t, v.Regressions, "it is over the limit, and far from double")
}

func TestManyRealChangesAreNotTakenForNoise(t *testing.T) {
	side := func(each ...int64) []*tree.Tree {
		var phases []phase
		for i, ns := range each {
			phases = append(phases, work(fmt.Sprint(i), 1, ns))
		}
		return runs(run(phases...))
	}
	before := side(1000, 1000, 1000, 1000, 1000, 1000)
	assert.Equal(t, Failed, outcome(before, side(1150, 800, 500, 300, 1000, 1001)))
	assert.Equal(t, Passed, outcome(before, side(900, 800, 500, 300, 1000, 1001)))
	assert.Equal(t, Passed, outcome(before, side(1150, 930, 1060, 960, 1020, 990)), "all of them strayed")
	assert.Equal(t, Passed, outcome(before, side(900, 700, 500, 300, 200, 100)), "all of them got faster")
}

func TestAMetricIsJudgedByItself(t *testing.T) {
	side := func(cpu int64, metrics map[labels.Metric]int64) []*tree.Tree {
		return runs(of("p", work("setup", 1, 1e9), phase{path: "job", calls: 10, cpu: cpu, metrics: metrics}))
	}
	allocs := func(n int64) map[labels.Metric]int64 { return map[labels.Metric]int64{labels.Allocs: n} }
	o := Options{Metric: labels.Allocs}
	r := o.Compare(side(100, allocs(50)), side(50, allocs(60)))
	assert.Equal(t, []string{"job 10 slower more per call", "setup NaN unknown"}, summary(r))
	assert.Equal(t, []string{"job: self allocs"}, sure(r, 0.1))
	assert.Equal(t, Passed, o.Compare(side(100, allocs(0)), side(1e9, allocs(0))).Check(0.1).Outcome)
	assert.Equal(t, Failed, o.Compare(side(100, allocs(0)), side(100, allocs(10))).Check(0.1).Outcome)
	assert.Equal(t, Undecided, o.Compare(side(100, allocs(50)), side(100, nil)).Check(0.1).Outcome)
	assert.Equal(t, Undecided, o.Compare(side(100, nil), side(100, nil)).Check(0.1).Outcome)
}

func TestPercentiles(t *testing.T) {
	// The tail's CPU time doubles, and the rest gets faster by as much in all.
	side := func(usual, tail int64) []*tree.Tree {
		paths, fold := labels.NewPaths(), tree.Fold{QuantilesOf: labels.CPU}
		for i := range 100 {
			s := labels.Span{Path: paths.Child(labels.Root, "request"), CPU: usual, Iterations: 1}
			if i < 5 {
				s.CPU = tail
			}
			s.Wall, s.Self, s.SelfCPU = s.CPU+1000, s.CPU+1000, s.CPU
			fold.End(&s)
		}
		return runs(fold.Finish(labels.Info{Paths: paths}))
	}
	before, after := side(1000, 1900), side(900, 3800)
	for o, want := range map[Options]string{
		{}:                              "request 0 same",
		{Stat: P50}:                     "request -100 faster faster calls",
		{Stat: P99}:                     "request 1900 slower slower calls",
		{Stat: P99, ByName: true}:       "request 1900 slower slower calls",
		{Stat: P90, Metric: labels.CPU}: "request -100 faster faster calls",
	} {
		r := o.Compare(before, after)
		assert.Equal(t, []string{want}, summary(r), "%+v", o)
		assert.Equal(t, o.Stat == P99, r.Check(0.1).Outcome == Failed, "%+v", o)
	}
	assert.Equal(t, []string{"request: p99 of CPU time"}, sure(Options{Stat: P99, Metric: labels.CPU}.Compare(before, after), 0.9))
}

func TestByName(t *testing.T) {
	parser := func(term int64, labelled bool) []*tree.Tree {
		var phases []phase
		for path := "expr"; len(phases) < 30; path += "/term/expr" {
			phases = append(phases, work(path, 1, 1000), work(path+"/term", 1, term))
			if labelled {
				phases = append(phases, work(path+"/term/lex", 1, 500))
			} else {
				phases = append(phases, work(path+"/term", 0, 0))
				phases[len(phases)-1].cpu = 500
			}
		}
		return runs(run(phases...))
	}
	label, paths := Compare(parser(100, true), parser(150, true)).Widespread()
	assert.Equal(t, []any{"term", 10}, []any{label, paths})

	r := Options{ByName: true}.Compare(parser(100, true), parser(150, true))
	assert.Equal(t, []string{"term 500 slower more CPU", "expr 0 same", "lex 0 same"}, summary(r))
	assert.EqualValues(t, 16_500, r.Total.New.Wall, "recursion counts once")
	assert.Equal(t, []string{"term: self wall time"}, sure(r, 0.1))
	assert.Empty(t, sure(Options{ByName: true}.Compare(parser(100, true), parser(100, false)), 0.1), "a label was removed")
}

// queueing returns a run of many paths, each of which loses whole time slices to other
// programs, twice as long as it computes.
func queueing(rng *rand.Rand, change func(i int, p *phase)) *tree.Tree {
	const slice = 4e6
	var phases []phase
	for i := range 80 {
		p := phase{path: fmt.Sprint(i), calls: 100, cpu: int64(2e7 / float64(i+1) * (1 + rng.Float64()/50))}
		change(i, &p)
		for at := rng.ExpFloat64() * slice / 2; at < float64(p.cpu); at += rng.ExpFloat64() * slice / 2 {
			p.wait += slice
		}
		phases = append(phases, p)
	}
	return run(phases...)
}

func TestOnABusyMachineMoreCPUIsNotBlamedOnWaiting(t *testing.T) {
	for _, count := range []int{1, 3, 10} {
		rng := rand.New(rand.NewPCG(9, uint64(count)))
		compare := func(change func(int, *phase)) *Report {
			var sides [2][]*tree.Tree
			for range count {
				sides[0], sides[1] = append(sides[0], queueing(rng, func(int, *phase) {})), append(sides[1], queueing(rng, change))
			}
			return Compare(sides[0], sides[1])
		}
		blamed := 0
		for range 20 {
			r := compare(func(_ int, p *phase) { p.cpu += p.cpu / 2 })
			require.True(t, r.Busy)
			for _, c := range r.Changes[:20] {
				if c.Cause != "more CPU" {
					blamed++
				}
			}
		}
		assert.LessOrEqual(t, blamed, 20, "of 400 rows, with %d runs", count)

		sleeps := compare(func(i int, p *phase) {
			if i == 30 {
				p.wait += 1e8
			}
		})
		assert.Equal(t, "30 more waiting", fmt.Sprint(name(sleeps.Changes[0]), " ", sleeps.Changes[0].Cause), count)
		assert.Equal(t, Failed, sleeps.Check(0.1).Outcome, count)
	}
}

func TestAllocationIsACause(t *testing.T) {
	allocating := func(cpu, allocs, bytes int64) []phase {
		return []phase{{calls: 10, cpu: cpu, metrics: map[labels.Metric]int64{labels.Allocs: allocs, labels.AllocBytes: bytes}}}
	}
	base := allocating(1e6, 1000, 64_000)
	for want, after := range map[string][]phase{
		"more allocation allocs":      allocating(2e6, 21_000, 384_000),
		"more allocation alloc_bytes": allocating(2e6, 1000, 5e6),
		"less allocation allocs":      allocating(9.5e5, 0, 0),
		"more CPU ":                   allocating(2e6, 1100, 70_000),
		"less CPU ":                   allocating(5e5, 21_000, 384_000),
	} {
		c := once(base, after).Changes[0]
		assert.Equal(t, want, fmt.Sprint(c.Cause, " ", c.Detail))
	}
}
