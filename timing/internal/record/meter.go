package record

import (
	"encoding/binary"
	"errors"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/counters"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A meter holds readings from the start of a span, for what the events of its own
// track do not tell: counters, and CPU time that it borrows from another track.
type meter struct {
	cpuFrom *Handle
	cpu     int64

	// The span's counts stand while the track's switches are one less than this. A
	// coroutine that ran meanwhile would be counted too.
	epoch uint64

	// outerOwner began the span's parent, if another goroutine began the span.
	outerOwner hook.Ref
}

func (m *meter) isSet() bool {
	return m.cpuFrom != nil || m.epoch != 0 || hook.On && m.outerOwner != hook.Ref{}
}

// measured is what a meter found at the end of its span.
type measured struct {
	cpu    int64
	hasCPU bool
	totals *counters.Totals // or nil
}

// A counting is a track's counters. Their readings are large, so they stay here and not
// in meters, which every span of the general path copies.
type counting struct {
	*counters.Set
	starts []counters.Reading // by depth; a switch of stacks voids them all
	totals counters.Totals    // of the span that ended last
}

func (c *counting) start(depth int) bool {
	for len(c.starts) <= depth {
		c.starts = append(c.starts, counters.Reading{})
	}
	return c.Read(&c.starts[depth])
}

// stop returns nil if nothing was counted.
func (c *counting) stop(depth int) *counters.Totals {
	var now counters.Reading
	if !c.Read(&now) {
		return nil
	}
	c.totals = c.Between(&c.starts[depth], &now)
	return &c.totals
}

// addCPU gives the CPU time to the next event, which must end the span.
func (m measured) addCPU(w *writer) {
	if m.hasCPU {
		w.before = wire.AppendNumbers(w.before, wire.SpanCPU, uint64(m.cpu))
	}
}

// meterRoom bounds what a meter adds to the end of a span.
func meterRoom(s *stack) int {
	if s.metered == 0 {
		return 0
	}
	return (counters.Max + 3) * binary.MaxVarintLen64
}

// borrowCPU returns a meter of the CPU time of h's track, if h is set and has it.
func borrowCPU(h *Handle, ending, starting *label) (m meter) {
	if h == nil || h.track.rec.clock.HasGoroutineCPU() {
		return m
	}
	t := h.track
	t.mu.Lock()
	defer t.mu.Unlock()
	if h.running == nil || t.isForeign() {
		return m
	}
	t.running.forbidDirect()
	t.clock.Leave(&ending.trust, &starting.trust)
	if t.clock.HasCPU && !t.main.track.CoarseCPU {
		m.cpuFrom, m.cpu = h, t.clock.Wall-t.clock.OffCPU
	}
	return m
}

// stopCPU returns the borrowed CPU time of a span of the label.
func (m *meter) stopCPU(l *label) measured {
	now := borrowCPU(m.cpuFrom, l, l.outer)
	return measured{cpu: max(now.cpu-m.cpu, 0), hasCPU: now.cpuFrom != nil}
}

// startMeter sets m for a span of a label that is about to begin on s.
func (t *track) startMeter(m *meter, s *stack, cpuFrom *Handle, l *label) {
	if cpuFrom != nil && cpuFrom.track != t && !t.clock.HasCPU {
		*m = borrowCPU(cpuFrom, s.inner, l)
	}
	if hook.On {
		m.outerOwner = t.takeOver(s)
	}
	if t.counters.Set != nil && s == t.running && t.pin.Mine() && t.counters.start(len(s.frames)) {
		m.epoch = t.switches + 1
	}
}

// stopMeter is for the innermost span of s.
func (t *track) stopMeter(m *meter, s *stack) (found measured) {
	if m.cpuFrom != nil {
		found = m.stopCPU(s.inner)
	}
	if m.epoch == t.switches+1 && t.pin.Mine() {
		found.totals = t.counters.stop(len(s.frames) - 1)
	}
	return found
}

// Count replaces the counters of the spans that begin on the track from now on.
func (h *Handle) Count(metrics []labels.Metric) error {
	t := h.track
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Counters are kept by thread, even where CPU time is not.
	if h.running != nil && t.clock.ByGoroutine() && t.pin == nil && len(metrics) > 0 && t.rec.mayPin() {
		t.pin = clock.NewPin()
		h.pin = t.pin
	}
	if h.running == nil || t.pin == nil || !t.pin.Mine() {
		return errors.New("timing: counters need an open track that pins the calling goroutine")
	}
	var opened *counters.Set
	if len(metrics) > 0 {
		var err error
		opened, err = counters.Open(metrics)
		if err != nil {
			return err
		}
	}
	t.counters.Close()
	t.counters.Set = opened
	t.running.forbidDirect()
	t.switches++
	return nil
}
