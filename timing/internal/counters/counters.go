// Package counters reads the counters of one thread: cycles and instructions
// through perf events, and page faults and context switches through getrusage.
//
// Cycles and instructions are those of user mode, which is all that an
// unprivileged process may count.
package counters

import (
	"errors"
	"fmt"
	"sync"

	"github.com/timingview/timingview/labels"
)

const (
	fromPerf   labels.Metrics = 1<<labels.Cycles | 1<<labels.Instructions
	fromRusage labels.Metrics = 1<<labels.PageFaults | 1<<labels.VoluntarySwitches |
		1<<labels.InvoluntarySwitches
)

// A Set is the open counters of one thread.
type Set struct {
	// mu keeps Close from unmapping a page, or freeing a descriptor for reuse,
	// under a Read.
	mu     sync.Mutex
	closed bool
	thread thread
}

// Open starts counting the calling thread, to which the goroutine must be
// locked. It opens all of the metrics or none, and its error names the first
// that cannot be counted, and why.
func Open(metrics labels.Metrics) (*Set, error) {
	for m := range labels.Metric(32) {
		if (metrics &^ (fromPerf | fromRusage)).Has(m) {
			return nil, unavailable(m, errors.New("it is not one of a thread's counters"))
		}
	}
	s := new(Set)
	for m := range metrics.All() {
		if err := s.thread.open(m); err != nil {
			s.Close()
			return nil, unavailable(m, err)
		}
	}
	return s, nil
}

func unavailable(m labels.Metric, cause error) error {
	return fmt.Errorf("cannot count %v: %w", m, cause)
}

// Read stores the running total of each of the set's metrics in dst, and leaves
// the other elements alone. Only the thread that called Open may call it.
//
// It returns false if the totals cannot be trusted: the set is closed, or the
// kernel has taken a counter off the hardware while the thread ran. After one
// false all are false, so two true readings have a true difference.
func (s *Set) Read(dst *[labels.NumMetrics]int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && !s.thread.read(dst) {
		s.close()
	}
	return !s.closed
}

// Close frees the counters. Any thread may call it, any number of times, also
// after the counted thread has exited. A nil Set is closed already.
func (s *Set) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close()
}

func (s *Set) close() {
	if !s.closed {
		s.closed = true
		s.thread.close()
	}
}
