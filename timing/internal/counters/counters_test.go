package counters

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
)

func TestOtherMetricsAreRefused(t *testing.T) {
	for name, metrics := range map[string][]labels.Metric{
		"running": {labels.Running}, "gc_pause": {labels.PageFaults, labels.GCPause}, "unknown": {200},
	} {
		s, err := Open(metrics)
		assert.Nil(t, s)
		assert.EqualError(t, err, "cannot count "+name+": it is not one of a thread's counters")
		s.Close()
	}
}

func TestOtherSystemsAreRefused(t *testing.T) {
	if runtime.GOOS == "linux" {
		t.Skip("Linux has counters")
	}
	_, err := Open([]labels.Metric{labels.PageFaults})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, runtime.GOOS)
}
