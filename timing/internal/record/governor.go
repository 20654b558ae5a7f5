package record

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// With fewer samples, a program with hundreds of hot functions pays longer for their spans.
	samplePeriod = 16
	// The governor decides after each window of so many samples.
	windowSamples = 128

	// The spans of functions may cost this share of the program's CPU time. What they
	// leave unspent is saved for a burst of calls, and they may overspend by maxDebt.
	spanShare    = 0.05
	firstSavings = 10 * time.Millisecond
	maxSavings   = 50 * time.Millisecond
	maxDebt      = 2 * time.Millisecond

	// A span's cost is measured, since cold caches and new paths can make it several times
	// what it is in a loop. One that seems to cost more than this was preempted.
	maxSpanCost = 5 * time.Microsecond

	// A function is short if its calls take less than this, on average. Each counts for
	// at most twice that, so that a few preempted ones do not decide.
	shortCall = 10 * time.Microsecond
)

var kindPartial = notes.Define("partial", "function has only the calls before it was switched off",
	"functions have only the calls before they were switched off")

// A function is a wrapped one that has been called.
type function struct {
	site *Function
	name string
	keep bool
	// firstSamples counts those that were the first span of their goroutine.
	firstSamples atomic.Int64

	// The governor's lock guards these.
	inWindow int
	samples  int
	length   time.Duration // of all its samples
	off      bool
}

func (f *function) meanLength() time.Duration { return f.length / time.Duration(f.samples) }

// startsGoroutines reports whether f is mostly the first span of a goroutine. Switched
// off, it would have no caller to take its time.
func (f *function) startsGoroutines() bool { return 2*f.firstSamples.Load() > int64(f.samples) }

// A governor keeps the cost of functions' spans to a share of the program's CPU
// time, by switching off the functions that give least for it.
type governor struct {
	rec       *Recorder
	clockCost time.Duration

	mu      arch.Lock
	window  []*function // those with a sample in it
	samples int
	cost    time.Duration // of their spans
	cpu     time.Duration // the program's, when the window began
	savings time.Duration
}

func newGovernor(r *Recorder) *governor {
	gov := &governor{rec: r, savings: firstSavings}
	if r != nil {
		gov.cpu, gov.clockCost = gov.programCPU(), time.Hour
		for range 8 {
			first := r.clock.Wall()
			gov.clockCost = min(gov.clockCost, time.Duration(r.clock.Wall()-first))
		}
	}
	return gov
}

func (gov *governor) programCPU() time.Duration {
	cpu, ok := clock.ProcessCPU()
	if !ok {
		cpu = gov.rec.clock.Wall()
	}
	return time.Duration(cpu)
}

// observe takes in a sample: a call that has just ended, and what beginning and ending
// its span took, each with a reading of the clock.
func (gov *governor) observe(called *function, length, cost time.Duration) {
	cost = max(min(cost-2*gov.clockCost, maxSpanCost), spanCost())
	for _, f := range gov.add(called, length, cost) {
		// The file must say so before a call goes unrecorded, in case the program is killed.
		gov.markPartial(f.name)
		f.site.switchOff()
		note := notes.SwitchedOff.Note("", 1)
		gov.rec.system().record(wire.NoteRoom(note), wire.NoteEvent(note))
	}
}

// markPartial names one path, since a ring has no room for a name twice. A function
// that was only ever past the cap on paths has none, and nothing to mark.
func (gov *governor) markPartial(name string) {
	r := gov.rec
	for path := labels.Root + 1; int(path) < r.names.paths.Len(); path++ {
		if r.names.of(path) != nil && r.names.paths.Name(path) == name {
			if !slices.Contains(r.store.Partial(), path) { // two packages may have one name
				r.store.MarkPartial(path)
			}
			return
		}
	}
}

// add counts a call of f, and returns the functions to switch off.
func (gov *governor) add(f *function, length, cost time.Duration) []*function {
	gov.mu.LockSoon()
	defer gov.mu.Unlock()
	if f.inWindow == 0 {
		gov.window = append(gov.window, f)
	}
	f.inWindow++
	f.samples++
	f.length += min(length, 2*shortCall)
	gov.samples++
	gov.cost += cost
	if gov.samples < windowSamples {
		return nil
	}
	return gov.closeWindow(gov.programCPU())
}

func (gov *governor) closeWindow(cpu time.Duration) (off []*function) {
	cost := samplePeriod * gov.cost
	allowed := time.Duration(spanShare * float64(cpu-gov.cpu))
	gov.savings = min(gov.savings+allowed-cost, maxSavings)
	// Switching off is for good, so a window that is over by chance must not do it.
	if gov.savings < 0 && (cost > 2*allowed || gov.savings < -maxDebt) {
		gov.savings = 0
		off = shortestOfHot(gov.window, int(windowSamples*(cost-allowed)/cost))
	}
	for _, f := range gov.window {
		f.inWindow = 0
	}
	gov.window, gov.samples, gov.cost, gov.cpu = gov.window[:0], 0, 0, cpu
	return off
}

// shortestOfHot picks functions that have up to half of the excess samples, but at
// least one. As those go, their callers get shorter, and the next window may do without more.
func shortestOfHot(window []*function, excess int) (off []*function) {
	candidates := slices.DeleteFunc(slices.Clone(window), func(f *function) bool {
		return f.keep || f.off || f.startsGoroutines() || f.meanLength() >= shortCall
	})
	hottest := 0
	for _, f := range candidates {
		hottest = max(hottest, f.inWindow)
	}
	slices.SortFunc(candidates, func(a, b *function) int { return cmp.Compare(a.meanLength(), b.meanLength()) })
	spared := 0
	for _, f := range candidates {
		if f.inWindow > max(1, hottest/8) && 2*spared < excess {
			f.off = true
			off = append(off, f)
			spared += f.inWindow
		}
	}
	return off
}
