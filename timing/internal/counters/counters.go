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

// Max is how many counters there are. Their metrics follow on from labels.Cycles.
const Max = int(labels.InvoluntarySwitches - labels.Cycles + 1)

// A Reading has the running totals of a set.
type Reading struct {
	totals [Max]int64
	// missed is for how long the hardware was not counting the thread: it was on
	// another kind of core, or the kernel had given the counter to someone else.
	missed uint64
}

func (r *Reading) set(m labels.Metric, total int64) { r.totals[m-labels.Cycles] = total }

// Totals has the first Len of Values for some metrics, in their order.
type Totals struct {
	Metrics labels.Metrics
	Values  [Max]uint64
	Len     int
}

// A Set is the open counters of one thread.
type Set struct {
	// mu keeps Close from unmapping a page, or freeing a descriptor for reuse,
	// under a Read.
	mu      sync.Mutex
	closed  bool
	metrics labels.Metrics
	thread  thread
}

// Open starts counting the calling thread, to which the goroutine must be
// locked. It opens all of the metrics or none, and its error names the first
// that cannot be counted, and why.
func Open(wanted []labels.Metric) (*Set, error) {
	s := new(Set)
	for _, m := range wanted {
		if !(fromPerf | fromRusage).Has(m) {
			return nil, unavailable(m, errors.New("it is not one of a thread's counters"))
		}
		s.metrics |= 1 << m
	}
	for m := range s.metrics.All() {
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

// Read reads the set's counters. Only the thread that called Open may call it. It
// reports false if the set is closed, as it is once the kernel has refused a reading.
func (s *Set) Read(dst *Reading) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && !s.thread.read(dst) {
		s.close()
	}
	return !s.closed
}

// Between returns what was counted between two readings. It leaves out the hardware
// counters if they missed a part of that time.
func (s *Set) Between(before, after *Reading) (t Totals) {
	t.Metrics = s.metrics
	if after.missed != before.missed {
		t.Metrics &^= fromPerf
	}
	for m := range t.Metrics.All() {
		t.Values[t.Len] = uint64(max(after.totals[m-labels.Cycles]-before.totals[m-labels.Cycles], 0))
		t.Len++
	}
	return t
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
