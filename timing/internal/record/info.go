package record

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/store"
)

func (r *Recorder) describe() labels.Info {
	info := labels.Info{
		Paths: labels.NewPaths(), Start: r.clock.Start.Round(0), Program: Program(), PID: os.Getpid(),
		WallClock: clock.WallName,
	}
	binary.LittleEndian.PutUint64(info.ID[:], rand.Uint64())
	binary.LittleEndian.PutUint64(info.ID[8:], rand.Uint64())
	switch {
	case r.config.calibrating:
		return info
	case r.config.Clock != nil:
		info.WallClock = "custom clock"
		return info
	case r.config.KernelClocks:
		info.WallClock += ", read at every event"
	case r.clock.UsesTSC():
		info.WallClock += ", carried forward with the TSC"
	}
	info.SpanCost = spanCost()
	if r.clock.HasGoroutineCPU() {
		info.CPUClock = "thread clock, shared out among goroutines by hooks in the runtime"
	}
	info.LongSpanCost = info.SpanCost
	return info
}

// Info describes the recording as it is now.
func (r *Recorder) Info() labels.Info {
	r.mu.Lock()
	defer r.mu.Unlock()
	info := r.info
	info.State = labels.Recording
	if r.closed.Load() {
		info.State = labels.Closed
	}
	return info
}

// updateInfo changes the recording's facts, unless done is set. Once it returns,
// whoever called it, they are in the store.
func (r *Recorder) updateInfo(done *atomic.Bool, change func(*labels.Info)) {
	if done.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !done.Load() && !r.closed.Load() {
		change(&r.info)
		r.store.SetInfo(r.info)
		done.Store(true)
	}
}

func (r *Recorder) noteLateAttrs() {
	r.updateInfo(&r.lateAttrs, func(info *labels.Info) { info.LateAttrs = true })
}

// noteCPUClock records that a track reads CPU time.
func (r *Recorder) noteCPUClock() {
	r.updateInfo(&r.cpuNoted, func(info *labels.Info) {
		switch {
		case r.config.Clock != nil:
			info.CPUClock = "custom clock"
		case r.clock.HasGoroutineCPU():
		case r.config.KernelClocks:
			info.CPUClock = "thread clock, by a system call at every event"
			info.SpanCost += 2 * clock.CallCost()
			info.LongSpanCost = info.SpanCost
		case clock.Coarse():
			info.CPUClock = "thread clock, which moves only at the kernel's tick"
		default:
			info.CPUClock = "thread clock, carried forward and audited"
		}
	})
	if r.config.Clock == nil && clock.Coarse() {
		r.noteOnce(noteCoarse)
	}
}

// spanCost times empty spans on a recorder of their own, once in a process.
func spanCost() time.Duration {
	calibration.Do(func() {
		const rounds, spans = 6, 64
		r := newRecorder(Config{calibrating: true})
		r.bubbles = false
		r.start(store.New(r.info.Paths))
		h := r.Track("", Span{}, false)
		defer h.Close()
		calibration.cost = time.Hour
		for range rounds {
			start := r.Now()
			for range spans {
				s := h.Begin("calibration", nil, true)
				h.End(s.ID, s.Index())
			}
			calibration.cost = min(calibration.cost, (r.Now()-start)/spans)
		}
	})
	return calibration.cost
}

var calibration struct {
	sync.Once
	cost time.Duration
}
