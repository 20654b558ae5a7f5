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

	counts counters.Reading
	// The counts stand while the track's switches are one less than this. A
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
	counters.Totals
}

// addCPU gives the CPU time to the next event, which must end the span.
func (m *measured) addCPU(w *writer) {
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

// startMeter is for a span of a label that is about to begin on s.
func (t *track) startMeter(s *stack, cpuFrom *Handle, l *label) (m meter) {
	if cpuFrom != nil && cpuFrom.track != t && !t.clock.HasCPU {
		m = borrowCPU(cpuFrom, s.inner, l)
	}
	if hook.On {
		m.outerOwner = t.takeOver(s)
	}
	if t.counters != nil && t.pin.Mine() && t.counters.Read(&m.counts) {
		m.epoch = t.switches + 1
	}
	return m
}

func (t *track) stopMeter(m meter, l *label) (found measured) {
	if m.cpuFrom != nil {
		found = m.stopCPU(l)
	}
	var now counters.Reading
	if m.epoch == t.switches+1 && t.pin.Mine() && t.counters.Read(&now) {
		found.Totals = t.counters.Between(&m.counts, &now)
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
		if opened, err = counters.Open(metrics); err != nil {
			return err
		}
	}
	t.counters.Close()
	t.counters = opened
	t.running.forbidDirect()
	t.switches++
	return nil
}
