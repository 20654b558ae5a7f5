package labels_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
)

func TestMetricsHaveDistinctNames(t *testing.T) {
	seen := map[string]bool{"": true, labels.NumMetrics.String(): true}
	var counts []string
	for m := range labels.NumMetrics {
		assert.False(t, seen[m.String()], m)
		seen[m.String()] = true
		named, ok := labels.MetricNamed(m.String())
		assert.True(t, ok && named == m, m)
		if m.Unit() == labels.Count {
			counts = append(counts, m.String())
		}
	}
	assert.Equal(t, []string{"cycles", "instructions", "page_faults", "voluntary_switches", "involuntary_switches", "allocs"}, counts)
}

func TestSetOfMetrics(t *testing.T) {
	var v labels.Values
	assert.Empty(t, slices.Collect(v.Known.All()))
	v.Set(labels.BlockedOther, 2, 1)
	v.Set(labels.Cycles, 0, 0)
	assert.False(t, v.Known.Has(labels.Running))
	assert.Equal(t, []labels.Metric{labels.Cycles, labels.BlockedOther}, slices.Collect(v.Known.All()))
	assert.Len(t, slices.Collect((^labels.Metrics(0)).All()), int(labels.NumMetrics))
}
