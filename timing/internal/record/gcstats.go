package record

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/timingview/timingview/timing/internal/wire"
)

// The samples that gcStats reads, by index.
const (
	gcCycles = iota
	gcPauses
	gcLiveHeap
	gcHeap
)

// gcStats writes gauges after each of Go's GC cycles. Counts and times are since
// the recorder started.
type gcStats struct {
	mu      sync.Mutex
	lane    *lane // nil once it has stopped
	samples []metrics.Sample

	firstCycle, cycle, firstPause uint64
	firstPaused                   time.Duration
	stats                         debug.GCStats
}

func startGCStats(r *Recorder) *gcStats {
	g := &gcStats{lane: r.system(), samples: []metrics.Sample{
		gcCycles:   {Name: "/gc/cycles/total:gc-cycles"},
		gcPauses:   {Name: "/sched/pauses/total/gc:seconds"},
		gcLiveHeap: {Name: "/gc/heap/live:bytes"},
		gcHeap:     {Name: "/memory/classes/heap/objects:bytes"},
	}}
	metrics.Read(g.samples)
	g.firstCycle, g.firstPause = g.samples[gcCycles].Value.Uint64(), g.pauses()
	g.firstPaused = g.paused()
	g.write()
	afterNextCycle(g, (*gcStats).follow)
	return g
}

// follow samples after this cycle, and again after each to come.
func (g *gcStats) follow() {
	if g.sample(false) {
		afterNextCycle(g, (*gcStats).follow)
	}
}

// paused is exact and stops nothing. runtime/metrics has only a histogram, and
// CPU time that leaves out the wait for the last processor to stop.
func (g *gcStats) paused() time.Duration {
	debug.ReadGCStats(&g.stats)
	return g.stats.PauseTotal
}

func (g *gcStats) pauses() (n uint64) {
	for _, count := range g.samples[gcPauses].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}

// sample writes the gauges if a cycle has ended since they were last written, or if
// it is for the last time. It reports whether g, which may be nil, is still running.
func (g *gcStats) sample(last bool) bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lane == nil {
		return false
	}
	metrics.Read(g.samples)
	if last || g.samples[gcCycles].Value.Uint64() != g.cycle {
		g.write()
	}
	if last {
		g.lane = nil
	}
	return !last
}

func (g *gcStats) write() {
	cycle := g.samples[gcCycles].Value.Uint64()
	g.cycle = cycle
	g.gauge("gc_cycles", cycle-g.firstCycle)
	g.gauge("gc_pauses", g.pauses()-g.firstPause)
	g.gauge("gc_pause_ns", uint64(g.paused()-g.firstPaused))
	g.gauge("heap_bytes", g.samples[gcHeap].Value.Uint64())
	if cycle > 0 {
		g.gauge("heap_live_bytes", g.samples[gcLiveHeap].Value.Uint64())
	}
}

func (g *gcStats) gauge(name string, value uint64) {
	g.lane.record(len(name), wire.GaugeEvent(name, int64(value)))
}
