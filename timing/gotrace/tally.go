package gotrace

import (
	"sort"

	"github.com/timingview/timingview/labels"
)

// A state is what a goroutine is doing: an index into a tally, and two flags.
type state uint8

const (
	running         = state(0)
	runnable        = state(labels.Runnable - labels.Running)
	blocked         = state(labels.Blocked - labels.Running)
	inSyscall       = state(labels.Syscall - labels.Running)
	gcAssist        = state(labels.GCAssist - labels.Running)
	gcPause         = state(labels.GCPause - labels.Running)
	blockedChannel  = state(labels.BlockedChannel - labels.Running)
	blockedSelect   = state(labels.BlockedSelect - labels.Running)
	blockedMutex    = state(labels.BlockedMutex - labels.Running)
	blockedNetwork  = state(labels.BlockedNetwork - labels.Running)
	blockedSleep    = state(labels.BlockedSleep - labels.Running)
	blockedGC       = state(labels.BlockedGC - labels.Running)
	blockedOther    = state(labels.BlockedOther - labels.Running)
	blockedRecorder = state(labels.BlockedRecorder - labels.Running)

	indexMask state = 1<<4 - 1
	assisting state = 1 << 4
	stopping  state = 1 << 5 // the goroutine has stopped the world, or is doing so
	stateBits       = 6
)

// A tally holds nanoseconds for each metric from labels.Running on.
type tally [blockedRecorder + 1]int64

const tallyMetrics = labels.Metrics(1<<len(tally{})-1) << labels.Running

func (t *tally) add(o *tally) {
	for i := range t {
		t[i] += o[i]
	}
}

func (t *tally) sub(o *tally) {
	for i := range t {
		t[i] -= o[i]
	}
}

// spend adds d to one state, and to Blocked if the state is a reason for it.
func (t *tally) spend(s state, d int64) {
	t[s] += d
	if s >= blockedChannel {
		t[blocked] += d
	}
}

// fit makes the four parts add up to wall. A recorder's self time may differ a
// little from one worked out from its spans' ends. The goroutine runs at those
// ends, so Running is the first to make up the difference.
func (t *tally) fit(wall int64) {
	excess := t[running] + t[runnable] + t[blocked] + t[inSyscall] - wall
	for s := running; excess != 0 && int(s) < len(t); s++ {
		if s != blocked && s != gcAssist && s != gcPause {
			d := min(excess, t[s])
			t.spend(s, -d)
			excess -= d
		}
	}
	t[gcAssist] = min(t[gcAssist], wall)
	t[gcPause] = min(t[gcPause], wall)
}

// setValues stores a span's split, beside any metrics that v has already.
func setValues(v *labels.Values, total, self *tally) {
	v.Known |= tallyMetrics
	copy(v.Total[labels.Running:], total[:])
	copy(v.Self[labels.Running:], self[:])
}

// A meter sums the time that one goroutine has spent in each state.
type meter struct {
	sums  tally
	since int64
	state state
}

// advance brings the sums up to now, which is not before m.since.
func (m *meter) advance(now int64, p pauses) {
	d := now - m.since
	m.sums.spend(m.state&indexMask, d)
	if m.state&assisting != 0 {
		m.sums[gcAssist] += d
	}
	switch {
	case m.state&stopping != 0:
		m.sums[gcPause] += d
	case m.state&indexMask == runnable:
		m.sums[gcPause] += p.before(now) - p.before(m.since)
	}
	m.since = now
}

// pauses lists the times in which the world was stopped, in order.
type pauses []pause

type pause struct {
	start, end int64 // end is maxTime while the pause lasts
	earlier    int64 // the length of all pauses before this one
}

func (p *pauses) begin(now int64) {
	if !p.active() {
		*p = append(*p, pause{now, maxTime, p.before(now)})
	}
}

func (p pauses) end(now int64) {
	if p.active() {
		p[len(p)-1].end = now
	}
}

func (p pauses) active() bool { return len(p) > 0 && p[len(p)-1].end == maxTime }

// before returns for how long the world was stopped up to t.
func (p pauses) before(t int64) int64 {
	n := len(p)
	if n > 0 && t < p[n-1].start {
		n = sort.Search(n, func(i int) bool { return p[i].start > t })
	}
	if n == 0 {
		return 0
	}
	last := &p[n-1]
	return last.earlier + min(t, last.end) - last.start
}
