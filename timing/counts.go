package timing

import (
	"encoding/binary"
	"errors"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/counters"
	"github.com/timingview/timingview/timing/internal/wire"
)

// counts holds the counters at the start of the span at the same depth.
type counts struct {
	values [labels.InvoluntarySwitches + 1]int64
	// The reading stands while the track's count of switches is one less than
	// this. A coroutine that ran meanwhile would be counted too.
	epoch uint64
}

// Count gives the spans that begin on t from now on these counters: any of
// [labels.Cycles], [labels.Instructions], [labels.PageFaults],
// [labels.VoluntarySwitches] and [labels.InvoluntarySwitches]. It replaces the
// counters of an earlier call. Each event may then cost a system call.
//
// It must be called by the goroutine that t pins. A counter that the system
// lacks is an error, and then none is added. A span that ends on another
// goroutine, or that lasts across a Switch, has no counters.
func (t *Track) Count(metrics ...labels.Metric) error {
	if t.off() {
		return nil
	}
	var set labels.Metrics
	for _, m := range metrics {
		set |= 1 << min(m, labels.NumMetrics)
	}
	in := t.inner
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.pin == nil || !in.pin.Mine() || in.main.closed {
		return errors.New("timing: counters need an open track that pins the calling goroutine")
	}
	var opened *counters.Set
	if set != 0 {
		var err error
		if opened, err = counters.Open(set); err != nil {
			return err
		}
	}
	in.counters.Close()
	in.counters, in.counted = opened, set
	in.switches++
	in.run(in.running)
	return nil
}

func (t *track) countRoom() int {
	if t.counted == 0 {
		return binary.MaxVarintLen64
	}
	return (len(counts{}.values) + 2) * binary.MaxVarintLen64
}

func (t *track) readCounts() (c counts) {
	var all [labels.NumMetrics]int64
	if t.counted != 0 && t.pin.Mine() && t.counters.Read(&all) {
		copy(c.values[:], all[:])
		c.epoch = t.switches + 1
	}
	return c
}

func (s *stream) beginCounts() {
	for len(s.counts) <= len(s.frames) {
		s.counts = append(s.counts, counts{})
	}
	s.counts[len(s.frames)] = s.track.readCounts()
}

// emitEnd writes the END of the span at depth with all that it may carry.
func (s *stream) emitEnd(depth int, flags labels.Flags, iterations uint64) {
	t := s.track
	fields := append(make([]uint64, 0, 8), uint64(flags), iterations, 0)
	if now := t.readCounts(); now.epoch != 0 && depth < len(s.counts) && s.counts[depth].epoch == now.epoch {
		fields[2] = wire.MetricBits(t.counted)
		for m := range t.counted.All() {
			fields = append(fields, uint64(max(now.values[m]-s.counts[depth].values[m], 0)))
		}
	}
	s.emitOp(wire.OpEnd, fields...)
}
