package report_test

import (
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

func TestAmountsInBytes(t *testing.T) {
	assert.Equal(t, "999999", report.Amount(labels.Bytes, labels.SumOf(999_999)))
	assert.Equal(t, "1.5MB", report.Amount(labels.Bytes, labels.SumOf(1_500_000)))
}
