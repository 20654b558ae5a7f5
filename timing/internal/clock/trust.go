package clock

import (
	"sync/atomic"
	"time"
)

// This file decides when to ask the kernel for a thread's CPU time. Nothing tells
// an unprivileged program that it was switched out, so it checks afterwards.
//
// The gap between two events belongs to the innermost open label.
//
//  1. A gap under safeGap is all CPU time: a switch out and back takes longer.
//  2. A new label's gaps are read exactly. Once gapsToLearn in a row held no wait,
//     it is trusted with gaps a little longer than those. A longer gap is still read.
//  3. A trusted gap counts as all CPU time, and joins a window. One call audits the
//     window before any gap of a label that is not trusted, and once it is too long
//     for a label: a fiftieth of that label's audited time, within limits.
//  4. Time that an audit finds missing is doubt against every label in the window.
//     So is a wait that was read, if trust would have hidden it.
//  5. A label is trusted only while its doubt is under a hundredth of its time.
//     That bounds its error.
const (
	safeGap       = int64(time.Microsecond)
	maxTrustedGap = int64(400 * time.Microsecond)
	minWindow     = int64(500 * time.Microsecond)
	maxWindow     = int64(4 * time.Millisecond)
	timePerWindow = 50
	gapsToLearn   = 16

	// A label earns a nanosecond of credit for this many of its CPU time.
	timePerCredit = 100
	// Credit is capped, so that a label that begins to block is soon found out. Debt
	// is capped at more than a window can hide, so that one that stops is forgiven.
	maxCredit = int64(50 * time.Microsecond)
	maxDebt   = 2 * maxWindow

	// Less missing time than this is an error of reading two clocks in turn.
	noise = 700 + cpuResolution
)

// A Trust is what is known of one label's gaps. All tracks share it. The zero
// value is not trusted. Two tracks that update it at once may lose one update,
// which only delays what it would have done.
type Trust struct {
	limit  atomic.Int32 // reach, while the label is trusted; otherwise 0
	reach  atomic.Int32 // how much longer than safeGap its gaps tend to be, at most
	clean  atomic.Int32 // gaps in a row without a wait, up to gapsToLearn
	credit atomic.Int32
	// patience is how much longer than minWindow a window with its gaps may be. It grows
	// with the label's audited time, so that a window can hide only a small part of that.
	patience atomic.Int32
}

func (t *Trust) trusted() bool { return t.limit.Load() != 0 }

func (t *Trust) covers(gap int64) bool { return gap < int64(t.limit.Load()) }

// set spares the cache line, which every track reads.
func set(v *atomic.Int32, to int64) {
	if int64(v.Load()) != to {
		v.Store(int32(to))
	}
}

// earn adds credit, or doubt if it is negative, and judges the label anew.
func (t *Trust) earn(credit int64) {
	credit = min(max(int64(t.credit.Load())+credit, -maxDebt), maxCredit)
	set(&t.credit, credit)
	limit := int64(0)
	if credit >= 0 && t.clean.Load() >= gapsToLearn {
		limit = safeGap + int64(t.reach.Load())
	} else {
		set(&t.patience, 0)
	}
	set(&t.limit, limit)
}

// noteEntry counts a system call that was made before one of the label's gaps.
// A label whose gaps are all under safeGap has no other way to become trusted.
func (t *Trust) noteEntry() {
	if !t.trusted() {
		t.noteClean()
		t.earn(safeGap / timePerCredit)
	}
}

func (t *Trust) noteClean() { set(&t.clean, min(int64(t.clean.Load())+1, gapsToLearn)) }

// reachFor is the reach that covers a gap, with a little to spare.
func reachFor(gap int64) int64 { return min(gap+gap/8, maxTrustedGap) - safeGap/2 }

// learn takes in a gap that was read.
func (t *Trust) learn(gap, waited int64) {
	reach, learning := int64(t.reach.Load()), t.clean.Load() < gapsToLearn
	credit := min((gap-waited)/timePerCredit, maxCredit)
	switch {
	case waited > 0 && learning:
		set(&t.clean, 0)
	case waited > 0 && gap < safeGap+reach:
		credit -= waited
	case waited > 0:
	case gap > maxTrustedGap:
		t.noteClean()
	default:
		t.noteClean()
		// An interrupt makes one gap long, so reach grows by steps.
		step := safeGap/2 + reach/8
		if learning {
			step = max((reachFor(gap)-reach)/2, step)
		}
		set(&t.reach, max(reach, min(reachFor(gap), reach+step)))
	}
	t.earn(credit)
}

// narrow lets reach sink towards the last gap of a window, the further the longer that
// window was. The less it has to spare, the fewer waits can hide.
func (t *Trust) narrow(gap, window int64) {
	reach := int64(t.reach.Load())
	set(&t.reach, min(reach, max(reach-reach/32*max(window/minWindow, 1), reachFor(gap))))
}

// A window holds the trusted gaps since the last true reading.
type window struct {
	unaudited int64 // their sum
	shares    []share
	lastGap   int64
	// hidden is the part of trusted time that audits have lately found missing.
	hidden float64
}

// A share is the time of one label's gaps in a row.
type share struct {
	trust *Trust
	time  int64
}

// takes reports whether a gap of a label may join the window, with no audit.
func (w *window) takes(t *Trust, gap int64) bool {
	return t.covers(gap) && w.unaudited < minWindow+int64(t.patience.Load())
}

func (w *window) add(t *Trust, gap int64) {
	w.unaudited += gap
	w.lastGap = gap
	if last := len(w.shares) - 1; last >= 0 && w.shares[last].trust == t {
		w.shares[last].time += gap
	} else {
		w.shares = append(w.shares, share{t, gap})
	}
}

func (w *window) reset() { w.unaudited, w.shares = 0, w.shares[:0] }

// close takes in a true reading, which ends a gap of a label and finds some time
// missing since the last. It returns how much of the gap was a wait, and how soon
// the next audit is due.
func (w *window) close(gap, missing int64, t *Trust) (waited, next int64) {
	if missing < noise {
		missing = 0
	}
	waited, next = min(missing, gap), maxWindow
	switch {
	case gap < safeGap:
		w.judge(missing)
		return 0, next
	case w.unaudited == 0:
	case t.covers(gap):
		w.add(t, gap)
		w.judge(missing)
		return 0, next
	case missing == 0 || missing > gap:
		w.judge(missing - waited)
	default:
		// The long gap takes the blame, though some of it may be the window's. Its
		// label bears that risk. And since this was no audit, the next comes early:
		// else a label that blocks often would hide its neighbours' waits for good.
		t.earn(-int64(w.hidden * float64(w.unaudited)))
		next = w.unaudited / 2
		w.reset()
	}
	t.learn(gap, waited)
	return waited, next
}

// judge ends a window in which some time is known to be missing.
func (w *window) judge(missing int64) {
	if w.unaudited == 0 {
		return
	}
	w.hidden += (min(float64(missing)/float64(w.unaudited), 1) - w.hidden) / 64
	w.shares[len(w.shares)-1].trust.narrow(w.lastGap, w.unaudited)
	for _, s := range w.shares {
		s.trust.earn(s.time / timePerCredit)
		set(&s.trust.patience, min(int64(s.trust.patience.Load())+s.time/timePerWindow, maxWindow-minWindow))
	}
	if missing > 0 {
		times := map[*Trust]int64{}
		for _, s := range w.shares {
			times[s.trust] += s.time
		}
		for t, time := range times {
			t.earn(-min(missing, time))
		}
	}
	w.reset()
}
