package gotrace

import "github.com/timingview/timingview/labels"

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
)

func (s state) isBlocked() bool { return s&indexMask >= blockedChannel }

// isWaiting reports whether s is blocked or in a system call.
func (s state) isWaiting() bool { return s.isBlocked() || s&indexMask == inSyscall }

func (s state) metric() labels.Metric { return labels.Running + labels.Metric(s&indexMask) }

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

func (t *tally) setDifference(later, earlier *tally) {
	for i := range t {
		t[i] = max(later[i]-earlier[i], 0)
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

// A meter sums the time that one goroutine has spent in each state.
type meter struct {
	sums   tally
	since  int64
	paused int64 // for how long the world had been stopped by then
}

func (m *meter) restart(now int64, p *pauses) { m.since, m.paused = now, p.before(now) }

// advance brings the sums up to now, or back to it, for a goroutine in some state.
func (m *meter) advance(in state, now int64, p *pauses) {
	d, paused := now-m.since, p.before(now)
	m.since = now
	if in == running {
		m.sums[running], m.paused = m.sums[running]+d, paused
		return
	}
	m.sums.spend(in&indexMask, d)
	if in&assisting != 0 {
		m.sums[gcAssist] += d
	}
	switch {
	case in&stopping != 0:
		m.sums[gcPause] += d
	case in&indexMask == runnable:
		m.sums[gcPause] += paused - m.paused
	}
	m.paused = paused
}

// pauses sums the time in which the world was stopped.
type pauses struct {
	active  bool
	since   int64 // when the active one began
	earlier int64 // the length of the others
}

func (p *pauses) set(active bool, now int64) { *p = pauses{active, now, p.before(now)} }

// before returns for how long the world was stopped up to now.
func (p *pauses) before(now int64) int64 {
	if p.active {
		return p.earlier + max(now-p.since, 0)
	}
	return p.earlier
}
