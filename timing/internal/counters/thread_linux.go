//go:build !timingview_injected

package counters

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/labels"
)

type thread struct {
	events []*event
	usage  labels.Metrics
}

func (t *thread) open(m labels.Metric) error {
	switch m {
	case labels.Cycles:
		return t.openEvent(m, unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES, anyCPU)
	case labels.Instructions:
		return t.openEvent(m, unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS, anyCPU)
	}
	t.usage |= 1 << m
	return os.NewSyscallError("getrusage", unix.Getrusage(unix.RUSAGE_THREAD, new(unix.Rusage)))
}

func (t *thread) openEvent(m labels.Metric, kind uint32, config uint64, cpu int) error {
	e, err := openEvent(m, kind, config, cpu)
	if err == nil {
		t.events = append(t.events, e)
	}
	return err
}

func (t *thread) read(dst *Reading) bool {
	dst.missed = 0
	for _, e := range t.events {
		r, ok := e.read()
		if !ok {
			return false
		}
		dst.set(e.metric, int64(r.count))
		dst.missed += r.enabled - r.running
	}
	if t.usage == 0 {
		return true
	}
	var u unix.Rusage
	if unix.Getrusage(unix.RUSAGE_THREAD, &u) != nil {
		return false
	}
	dst.set(labels.PageFaults, wide(u.Minflt)+wide(u.Majflt))
	dst.set(labels.VoluntarySwitches, wide(u.Nvcsw))
	dst.set(labels.InvoluntarySwitches, wide(u.Nivcsw))
	return true
}

// wide converts a C long, whose size depends on the architecture.
func wide[T int32 | int64](v T) int64 { return int64(v) }

func (t *thread) close() {
	for _, e := range t.events {
		e.close()
	}
	t.events = nil
}
