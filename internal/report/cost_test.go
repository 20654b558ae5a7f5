package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestCost(t *testing.T) {
	info := &labels.Info{SpanCost: 30, LongSpanCost: 600}
	assert.EqualValues(t, 300, report.Cost(info, &labels.Stats{Count: 10, Wall: 10_000}))
	assert.EqualValues(t, 6000, report.Cost(info, &labels.Stats{Count: 10, Wall: 10_001}))
	assert.Zero(t, report.Cost(new(labels.Info), &labels.Stats{Count: 10}))

	var s labels.Stats
	s.Add(&labels.Span{})
	s.Add(&labels.Span{Flags: labels.Joined})
	assert.EqualValues(t, 30, report.Cost(info, &s), "the runtime's own spans cost nothing")
}

func TestTheOverheadWarningComparesWithCPUTimeToo(t *testing.T) {
	paths := labels.NewPaths()
	var fold tree.Fold
	for name, s := range map[string]labels.Span{
		"sleeps":    {Wall: 1e6, CPU: 1000},
		"computes":  {Wall: 1e6, CPU: 1e6},
		"wall only": {Wall: 1e6, CPU: labels.Unknown},
		"hung":      {Flags: labels.Open},
	} {
		s.Path = paths.Child(labels.Root, name)
		fold.End(&s)
	}
	lines := report.Notes(fold.Finish(labels.Info{Paths: paths, SpanCost: 600}))
	assert.Equal(t, "recording is over 10% of the time of: sleeps (60.0% of CPU)", lines[len(lines)-1])
}

func TestTheCostOfRecordingIsToldWhereItMatters(t *testing.T) {
	notes := func(shown func(string) bool, sums map[string]labels.Stats) []string {
		paths := labels.NewPaths()
		var fold tree.Fold
		for name, s := range sums {
			s.Self, s.CPU, s.SelfCPU = s.Wall, s.Wall, s.Wall
			fold.At(paths.Child(labels.Root, name)).Merge(&s)
		}
		t := fold.Finish(labels.Info{Paths: paths, SpanCost: 30})
		return append(report.Basics(t), report.HeavyNote(t, shown)...)
	}
	work := labels.Stats{Count: 100, Wall: 1e9}
	assert.Empty(t, notes(nil, map[string]labels.Stats{"work": work, "negligible": {Count: 10, Wall: 400}}))
	hot := map[string]labels.Stats{"work": work, "hot": {Count: 1e5, Wall: 6e6}}
	assert.Equal(t, []string{"recording is over 10% of the time of: hot (50.0%)"}, notes(nil, hot))
	assert.Empty(t, notes(func(name string) bool { return name == "work" }, hot))
	assert.Equal(t, []string{"recording cost about 30ns a span, 30.000ms in all; nothing is subtracted"},
		notes(nil, map[string]labels.Stats{"work": {Count: 1e6, Wall: 1e9}}))
}

func TestAmountsInBytes(t *testing.T) {
	for size, want := range map[int64]string{
		0: "0B", 999: "999B", 1000: "1.0kB", 999_999: "1.0MB", -1_500_000: "-1.5MB", 2e9: "2.0GB", 5e15: "5000.0TB",
	} {
		assert.Equal(t, want, report.Amount(labels.Bytes, labels.SumOf(size)))
	}
}

func TestPathsForReaders(t *testing.T) {
	assert.Equal(t, "run/gc", report.Path([]string{"run", "gc"}))
	assert.Equal(t, "GET / > db", report.Path([]string{"GET /", "db"}))
	assert.Equal(t, "a/b/c/(4 more)/h/i/j/k/l/m", report.Path(strings.Split("abcdefghijklm", "")))
}
