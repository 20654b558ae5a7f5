package timing

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
	"weak"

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
	track   *track // not a Track, whose cleanup would keep the recorder alive
	samples []metrics.Sample

	firstCycle, cycle, firstPause uint64
	firstPaused                   time.Duration
	stats                         debug.GCStats
}

func startGCStats(r *Recorder) func(last bool) {
	g := &gcStats{track: r.newTrack("go runtime", place{}, false, nil), samples: []metrics.Sample{
		gcCycles:   {Name: "/gc/cycles/total:gc-cycles"},
		gcPauses:   {Name: "/sched/pauses/total/gc:seconds"},
		gcLiveHeap: {Name: "/gc/heap/live:bytes"},
		gcHeap:     {Name: "/memory/classes/heap/objects:bytes"},
	}}
	r.register(g.track, nil)
	metrics.Read(g.samples)
	g.firstCycle, g.firstPause = g.samples[gcCycles].Value.Uint64(), g.pauses()
	g.firstPaused = g.paused()
	g.sample(true)
	afterEachCycle(weak.Make(g))
	return func(last bool) {
		if g.sample(last) && last {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.track = nil
		}
	}
}

// afterEachCycle drops an object for the collector to find. That needs no timer,
// and lets a forgotten recorder be collected.
func afterEachCycle(ref weak.Pointer[gcStats]) {
	runtime.AddCleanup(new(*int), func(ref weak.Pointer[gcStats]) {
		if ref.Value().sample(false) {
			afterEachCycle(ref)
		}
	}, ref)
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

// sample writes the gauges if a cycle has ended since they were last written, or
// always. It reports whether g is still running.
func (g *gcStats) sample(always bool) bool {
	if g == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.track == nil {
		return false
	}
	metrics.Read(g.samples)
	cycle := g.samples[gcCycles].Value.Uint64()
	if cycle == g.cycle && !always {
		return true
	}
	g.cycle = cycle
	g.gauge("gc_cycles", cycle-g.firstCycle)
	g.gauge("gc_pauses", g.pauses()-g.firstPause)
	g.gauge("gc_pause_ns", uint64(g.paused()-g.firstPaused))
	g.gauge("heap_bytes", g.samples[gcHeap].Value.Uint64())
	if cycle > 0 {
		g.gauge("heap_live_bytes", g.samples[gcLiveHeap].Value.Uint64())
	}
	return true
}

func (g *gcStats) gauge(name string, value uint64) {
	fields := wire.AppendInts(wire.AppendText(nil, name), int64(value))
	g.track.record(eventRoom+len(fields), func(s *stream) { s.emit(wire.OpGauge, 1, fields) })
}
