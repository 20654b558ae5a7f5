package counters

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
)

func TestOtherMetricsAreRefused(t *testing.T) {
	for metrics, name := range map[labels.Metrics]string{
		1 << labels.Running:                      "running",
		1<<labels.PageFaults | 1<<labels.GCPause: "gc_pause",
		1 << 31:                                  "unknown",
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
	_, err := Open(1 << labels.PageFaults)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, runtime.GOOS)
}
