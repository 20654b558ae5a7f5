package gotrace

import (
	"io"
	"sort"
	"time"
	"unique"

	"golang.org/x/exp/trace"
)

// checkpointEvery trades memory for lookup time: a change takes 8 bytes and a
// checkpoint 120, and a lookup replays at most this many changes.
const checkpointEvery = 32

// A history is what an execution trace says of the goroutines that have spans,
// to be looked up by time. Its times count from the start of the trace.
type history struct {
	lives  map[trace.GoID]*life
	pauses pauses
	phases []storedPhase
	start  time.Time
	end    int64
	damage error // why the trace ended early, if it did

	// The latest lookup, from which the next can often go on.
	cursor struct {
		life *life
		next int // the index of the first change not applied
		meter
	}
}

// A life is one goroutine's changes of state. Outside them it counts as
// running, since only a small error between two clocks puts a span there.
type life struct {
	changes     []int64 // time<<stateBits | state
	checkpoints []meter // after each checkpointEvery changes
	exited      int64   // 0 while it lives
}

// A storedPhase is a phaseEvent in less room.
type storedPhase struct {
	name  unique.Handle[string]
	time  int64
	scope int64
	kind  phaseKind
	begin bool
}

// read fills in the lives that h has been given. A trace that is missing, cut
// or damaged leaves a shorter history.
func (h *history) read(in io.Reader) error {
	events, err := newReader(in)
	if err == nil {
		s := newScheduler(h)
		err = events.each(s.event)
		h.pauses, h.start, h.end = s.pauses, events.start, events.now
	}
	for _, l := range h.lives {
		var m meter
		l.checkpoints = make([]meter, len(l.changes)/checkpointEvery)
		for i, c := range l.changes[:len(l.checkpoints)*checkpointEvery] {
			m.apply(c, h.pauses)
			l.checkpoints[i/checkpointEvery] = m
		}
	}
	if isDamage(err) {
		h.damage, err = err, nil
	}
	return err
}

func (m *meter) apply(change int64, p pauses) {
	m.advance(change>>stateBits, p)
	m.state = state(change & (1<<stateBits - 1))
}

func (h *history) change(id trace.GoID, now int64, to state) {
	if l := h.lives[id]; l != nil {
		if n := len(l.changes); n > 0 {
			now = max(now, l.changes[n-1]>>stateBits)
		}
		l.changes = append(l.changes, now<<stateBits|int64(to))
	}
}

func (h *history) exit(id trace.GoID, now int64) {
	if l := h.lives[id]; l != nil {
		l.exited = now
	}
}

func (h *history) phase(e phaseEvent) {
	// The recorder's own pause comes before any span.
	if e.name != "stop-the-world (start trace)" {
		h.phases = append(h.phases, storedPhase{unique.Make(e.name), e.time, e.scope, e.kind, e.begin})
	}
}

// at returns a goroutine's sums up to t. They are valid until the next call.
func (h *history) at(l *life, t int64) *tally {
	c := &h.cursor
	far := c.next + checkpointEvery
	if c.life != l || t < c.since || far < len(l.changes) && l.changes[far]>>stateBits <= t {
		n := sort.Search(len(l.checkpoints), func(i int) bool { return l.checkpoints[i].since > t })
		c.life, c.next, c.meter = l, n*checkpointEvery, meter{}
		if n > 0 {
			c.meter = l.checkpoints[n-1]
		}
	}
	for ; c.next < len(l.changes) && l.changes[c.next]>>stateBits <= t; c.next++ {
		c.apply(l.changes[c.next], h.pauses)
	}
	c.advance(t, h.pauses)
	return &c.sums
}

// between returns how a goroutine spent the time from start to end.
func (h *history) between(l *life, start, end int64) tally {
	before := *h.at(l, start)
	spent := *h.at(l, end)
	spent.sub(&before)
	return spent
}
