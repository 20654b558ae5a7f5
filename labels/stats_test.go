package labels_test

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

func batch(wall, n int64) *labels.Span {
	return &labels.Span{Wall: wall, Self: wall / 2, CPU: wall / 4, SelfCPU: wall / 8, Iterations: n}
}

func sum(spans ...*labels.Span) *labels.Stats {
	var s labels.Stats
	for _, sp := range spans {
		s.Add(sp)
	}
	return &s
}

func TestEmptyStatsKnowNothing(t *testing.T) {
	var s labels.Stats
	_, quantile := s.Quantile(0.5)
	metric := s.Measure(labels.Cycles).Count > 0
	assert.False(t, s.HasCPU() || s.HasSelfCPU() || quantile || metric)
}

func TestStatsOfBatches(t *testing.T) {
	s := sum(batch(80, 1), batch(800, 320), batch(8000, 0), batch(8, -1))
	assert.Equal(t, []int64{4, 8888, 4444, 2222, 1111}, []int64{s.Count, s.Wall, s.Self, s.CPU, s.SelfCPU})
	assert.Equal(t, labels.Spread{Iterations: 321, Sum: 880, Min: 2.5, Max: 80}, s.PerIteration)
	assert.InDelta(t, 880.0/321, s.PerIteration.Avg(), 1e-12)
	assert.Equal(t, map[float64]int64{2.5: 1, 80: 1}, maps.Collect(s.Histogram()))
}

func TestOpenSpansCountInSumsOnly(t *testing.T) {
	open, flagged := batch(1000, 1), batch(8, 1)
	open.Flags, flagged.Flags = labels.Open|labels.Concurrent, labels.Forced|labels.Concurrent|labels.Clipped
	s := sum(open, flagged)
	assert.Equal(t, []int64{2, 1008, 1, 1, 2, 1}, []int64{s.Count, s.Wall, s.Flagged(labels.Open), s.Flagged(labels.Forced), s.Flagged(labels.Concurrent), s.Flagged(labels.Clipped)})
	assert.Equal(t, labels.Spread{Iterations: 1, Sum: 8, Min: 8, Max: 8}, s.PerIteration)
	assert.Equal(t, map[float64]int64{8: 1}, maps.Collect(s.Histogram()))
}

func TestOneUnknownCPUMakesTheSumUnknown(t *testing.T) {
	s := sum(batch(8, 1))
	assert.True(t, s.HasCPU() && s.HasSelfCPU())
	s.Add(&labels.Span{CPU: 1, SelfCPU: labels.Unknown})
	assert.Equal(t, [2]bool{true, false}, [2]bool{s.HasCPU(), s.HasSelfCPU()})
	s.Add(&labels.Span{CPU: labels.Unknown, SelfCPU: labels.Unknown})
	assert.False(t, s.HasCPU())
}

func TestStatsOfMetrics(t *testing.T) {
	spans := []*labels.Span{batch(1, 10), batch(1, 1), batch(1, 0), batch(1, 1)}
	for i, total := range []int64{50, 30, 1000} {
		spans[i].Values = new(labels.Values)
		spans[i].Values.Set(labels.Cycles, total, total/10)
	}
	s := sum(spans...)
	cycles := s.Measure(labels.Cycles)
	spread := labels.Spread{Iterations: 11, Sum: 80, Min: 5, Max: 30}
	assert.Equal(t, labels.Measure{
		Count: 3, SelfCount: 3, Total: labels.SumOf(1080), Self: labels.SumOf(108), PerIteration: spread,
	}, cycles)
	assert.Zero(t, s.Measure(labels.Instructions))
}

func TestQuantilesAreWithinTwoPercent(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for name, draw := range map[string]func() *labels.Span{
		"tiny and zero": func() *labels.Span { return batch(rng.Int64N(4), 1) },
		"narrow":        func() *labels.Span { return batch(1000+rng.Int64N(100), 1) },
		"ns to weeks":   func() *labels.Span { return batch(int64(math.Exp2(50*rng.Float64())), 1) },
		"two peaks":     func() *labels.Span { return batch(100+1e9*rng.Int64N(2), 1) },
		"batches":       func() *labels.Span { return batch(rng.Int64N(5000), 1+rng.Int64N(10_000)) },
	} {
		for _, size := range []int{1, 2, 16, 17, 100, 5000} {
			var s labels.Stats
			values := make([]float64, size)
			for i := range values {
				sp := draw()
				s.Add(sp)
				values[i] = float64(sp.Wall) / float64(sp.Iterations)
			}
			slices.Sort(values)
			for _, percent := range []int{0, 25, 50, 90, 99, 100} {
				want := values[max((percent*size+99)/100, 1)-1]
				got, ok := s.Quantile(float64(percent) / 100)
				require.True(t, ok)
				require.InDelta(t, want, got, want*0.02, "%s: p%d of %d", name, percent, size)
			}
		}
	}
}

func randomSpan(rng *rand.Rand) *labels.Span {
	sp := batch(rng.Int64N(1<<rng.IntN(40)), rng.Int64N(4))
	sp.Flags = labels.Flags(rng.IntN(32) & rng.IntN(24))
	if rng.IntN(8) == 0 {
		sp.CPU, sp.SelfCPU = labels.Unknown, labels.Unknown
	}
	if rng.IntN(8) == 0 {
		sp.Values = new(labels.Values)
		sp.Values.Set(labels.Cycles+labels.Metric(rng.IntN(int(labels.NumMetrics-labels.Cycles))), rng.Int64N(100), rng.Int64N(10))
	}
	return sp
}

func TestMergingPartsEqualsAddingAll(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 300 {
		var all, merged labels.Stats
		parts := make([]labels.Stats, 1+rng.IntN(4))
		for range rng.IntN(150) {
			sp := randomSpan(rng)
			all.Add(sp)
			parts[rng.IntN(len(parts))].Add(sp)
		}
		for i := range parts {
			merged.Merge(&parts[i])
		}
		require.Equal(t, maps.Collect(all.Histogram()), maps.Collect(merged.Histogram()))
		require.Equal(t, eventtest.SumsOf(&all), eventtest.SumsOf(&merged))
	}
}

func TestMergeSharesNothing(t *testing.T) {
	build := func() *labels.Stats {
		rng := rand.New(rand.NewPCG(5, 5))
		s := new(labels.Stats)
		for range 200 {
			s.Add(randomSpan(rng))
		}
		return s
	}
	original := build()
	var c labels.Stats
	c.Merge(original)
	c.Merge(build())
	assert.Equal(t, build(), original)
}

func TestAForgottenHistogramGivesNoQuantile(t *testing.T) {
	blind, s := sum(batch(5, 1)), sum(batch(6, 1))
	blind.SetHistogram(nil)
	s.Merge(blind)
	s.Add(batch(7, 1))
	_, ok := s.Quantile(0.5)
	assert.False(t, ok)
	assert.Equal(t, labels.Spread{Iterations: 3, Sum: 18, Min: 5, Max: 7}, s.PerIteration)
}

func TestHistogramTakesAnyValue(t *testing.T) {
	var s labels.Stats
	s.SetHistogram(maps.All(map[float64]int64{math.Inf(1): 100, 1024: 100, math.NaN(): 100, 0: 100, -1: 100, 5: 0, 6: -1}))
	var values []float64
	var counts []int64
	for v, n := range s.Histogram() {
		values, counts = append(values, v), append(counts, n)
	}
	assert.Equal(t, []float64{0, 1040, 1<<63 + 1<<57}, values)
	assert.Equal(t, []int64{200, 100, 100}, counts)
}

func TestSumsDoNotWrap(t *testing.T) {
	const century = 100 * 365 * 24 * int64(time.Hour)
	long := &labels.Span{Wall: century, Self: century, CPU: century, SelfCPU: 1, Iterations: 1, Values: new(labels.Values)}
	long.Values.Set(labels.Running, century, century)
	long.Flags = labels.Concurrent
	s := sum(long, long, long, long)
	s.Merge(sum(long, long, long))
	s.Add(&labels.Span{Wall: 1, Self: 1, CPU: 1, SelfCPU: 1, Iterations: 1})

	assert.Equal(t, [4]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64, 8}, [4]int64{s.Wall, s.Self, s.CPU, s.SelfCPU})
	assert.True(t, s.HasCPU())
	assert.Equal(t, "22075200000000000001", s.Measure(labels.Wall).Total.String())
	assert.Equal(t, "22075200000000000001", s.Measure(labels.CPU).Total.String())
	assert.Equal(t, "22075200000000000000", s.Measure(labels.Wall).Concurrent.String())
	assert.Equal(t, "22075200000000000000", s.Measure(labels.Running).Self.String())
	assert.InEpsilon(t, 7.0/8*float64(century), s.PerIteration.Avg(), 1e-15)
}

func TestSumsAgreeWithBigIntegers(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	var s labels.Sum
	want := new(big.Int)
	for range 2000 {
		n := int64(rng.Uint64()) >> rng.IntN(3)
		if rng.IntN(2) == 0 {
			s, want = s.Add(labels.SumOf(n)), want.Add(want, big.NewInt(n))
		} else {
			s, want = s.Sub(labels.SumOf(n)), want.Sub(want, big.NewInt(n))
		}
		require.Equal(t, want.String(), s.String())
		rounded, _ := want.Float64()
		require.InEpsilon(t, rounded, s.Float64(), 1e-12)
		require.Equal(t, want.IsInt64(), labels.SumOf(s.Int64()) == s)
	}
}

func TestUntimedSpansAreUnknown(t *testing.T) {
	s := events.Untimed(2)
	assert.False(t, s.HasCPU())
	assert.Zero(t, s.Measure(labels.Wall))
	s.Add(batch(80, 1))
	s.Merge(new(events.Untimed(4)))
	wall := s.Measure(labels.Wall)
	assert.Equal(t, [4]int64{7, 80, 1, 1}, [4]int64{s.Count, s.Wall, wall.Count, s.Measure(labels.CPU).Count})
	assert.Equal(t, labels.Spread{Iterations: 1, Sum: 80, Min: 80, Max: 80}, wall.PerIteration)
}

func TestASummedSpanCountsNowhere(t *testing.T) {
	summed := batch(8, 1)
	summed.Flags = labels.Summed | labels.Forced
	assert.Equal(t, sum(batch(80, 1)), sum(summed, batch(80, 1), summed))
}

func TestTheRestOfASpanKeepsItsWholeLength(t *testing.T) {
	whole, counted := batch(1000, 1), batch(960, 1)
	whole.Values, counted.Values = new(labels.Values), new(labels.Values)
	whole.Values.Set(labels.Cycles, 50, 20)
	counted.Values.Set(labels.Cycles, 45, 19)
	var s labels.Stats
	s.AddRest(whole, counted)
	assert.Equal(t, []int64{1, 40, 20, 10, 5}, []int64{s.Count, s.Wall, s.Self, s.CPU, s.SelfCPU})
	assert.Equal(t, labels.Spread{Iterations: 1, Sum: 1000, Min: 1000, Max: 1000}, s.PerIteration)
	assert.Equal(t, map[float64]int64{1000: 1}, eventtest.Histogram(&s))
	cycles := s.Measure(labels.Cycles)
	assert.Equal(t, [3]float64{5, 1, 50}, [3]float64{cycles.Total.Float64(), cycles.Self.Float64(), cycles.PerIteration.Max})
}

// Metrics that stay at zero share their memory, which must not show.
func TestMetricsAreSummedApart(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		var parts [3]labels.Stats
		var want [labels.NumMetrics]labels.Measure
		for range rng.IntN(12) {
			sp := batch(1, 1)
			sp.Values = new(labels.Values)
			for m := labels.Cycles; m < labels.Running; m++ {
				if v := rng.Int64N(8) / 7 * 5; rng.IntN(10) > 0 {
					sp.Values.Set(m, v, v)
					each := labels.Spread{Iterations: 1, Sum: float64(v), Min: float64(v), Max: float64(v)}
					want[m].Merge(labels.Measure{Count: 1, SelfCount: 1, Total: labels.SumOf(v), Self: labels.SumOf(v), PerIteration: each})
				}
			}
			parts[rng.IntN(3)].Add(sp)
		}
		parts[0].Merge(&parts[1])
		parts[0].Merge(&parts[2])
		for m := labels.Cycles; m < labels.NumMetrics; m++ {
			require.Equal(t, want[m], parts[0].Measure(m))
			require.Equal(t, want[m].Count > 0, parts[0].Metrics().Has(m))
		}
	}
}
