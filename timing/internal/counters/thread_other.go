// A recorder that "timingview run" adds to a program has this file on Linux too: it
// cannot import x/sys, and nothing in that program could ask for a counter.

//go:build !linux || timingview_injected

package counters

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/timingview/timingview/labels"
)

type thread struct{}

func (*thread) open(labels.Metric) error {
	return fmt.Errorf("a thread's counters need Linux, not %s: %w", runtime.GOOS, errors.ErrUnsupported)
}

func (*thread) read(*Reading) bool { return true }

func (*thread) close() {}
