package gotrace

import (
	"slices"
	"time"

	"github.com/timingview/timingview/labels"
)

// This file makes the events that say where a span's goroutine was: waits and samples.
// Each belongs to the span that the goroutine began last, of those that are open.

const (
	// A span's edge can fall within a wait only by an error between the two clocks. A piece
	// that it cuts off is dropped if it is shorter than this.
	minPiece = int64(2 * time.Microsecond)

	// A goroutine remembers a few of its waits of this length, in case they explain another's.
	minRemembered = int64(20 * time.Microsecond)
	maxRemembered = 4
	// A wait explains another if it takes up at least this part of it.
	partThatMatters = 20

	// A chain of waits that has grown to twice this is cut back to it.
	chainSteps = 8
)

// waits is what a goroutine needs for its own waits, and as the releaser of others'.
type waits struct {
	current, assist pending
	past            []*pastWait // each is later and shorter than the one before

	creator *labels.Calls
	ended   labels.PathID // of the latest span that it ended
	endedAt int64
}

// A pending wait has yet to end.
type pending struct {
	active  bool
	cut     bool  // a part of it has been sent
	start   int64 // of the rest
	covered int64 // the time under the children of its span, up to then
	calls   *labels.Calls
}

type pastWait struct {
	labels.Wait
	end   int64
	steps int // in its chain
}

func (s *scheduler) beginWait(g *goroutine, start int64, c *calls) {
	if s.wantsCode && g.state.isWaiting() {
		g.waits.current = pending{active: true, start: start, covered: s.covered(g, start), calls: c.public()}
	}
}

// lacksCalls reports whether a goroutine is unknown, or in a wait whose stack is.
func (s *scheduler) lacksCalls(g *goroutine) bool {
	return s.wantsCode && (!g.known || g.waits.current.active && g.waits.current.calls == nil && g.state&indexMask != blockedGC)
}

// covered returns how long the children of a goroutine's span have been open, up to a time.
func (s *scheduler) covered(g *goroutine, t int64) int64 {
	if g.innermost == nil {
		return 0
	}
	return g.innermost.children.Until(s.clip(t))
}

func (s *scheduler) place(g *goroutine, c *labels.Calls) labels.Place {
	if g.innermost == nil {
		return labels.Place{Calls: c}
	}
	return labels.Place{Paths: s.paths, Path: g.innermost.path, Calls: c}
}

// endWait takes the goroutine that was running as the wait ended, or nil, and its stack.
func (s *scheduler) endWait(g, by *goroutine, c *calls) {
	p := &g.waits.current
	if !p.active {
		return
	}
	p.active = false
	wall := s.now - p.start
	if g.innermost == nil && wall < minRemembered {
		return
	}
	s.wait = labels.Wait{At: s.place(g, p.calls), Wall: wall, Metric: g.state.metric()}
	steps := 1
	if by != nil && by != g && releases(g.state&indexMask, c) {
		steps += s.nameReleaser(by, c, p.start)
	}
	if wall >= minRemembered {
		g.waits.remember(&pastWait{s.wait, s.now, steps})
	}
	s.sendWait(g, p, s.now)
}

// releases reports whether a goroutine that wakes another from some state, with the stack
// c, is its cause. One may also be running timers or polling the network for everybody.
func releases(from state, c *calls) bool {
	switch from {
	case blockedSleep, blockedGC, blockedRecorder:
		return false
	case blockedNetwork:
		return c != nil && c.endsPoll
	}
	return true
}

// nameReleaser completes s.wait, which began at start, and returns the steps before it.
func (s *scheduler) nameReleaser(by *goroutine, c *calls, start int64) int {
	w := &s.wait
	w.Releaser, w.By = by.id, s.place(by, c.public())
	if by.innermost == nil && by.waits.ended != labels.Root && by.waits.endedAt >= start {
		w.After, w.By.Paths, w.By.Path = true, s.paths, by.waits.ended
	}
	if c != nil && c.endsGroup && by.waits.creator != nil {
		w.By.Calls = by.waits.creator
	}

	var best *pastWait
	var most int64
	for _, past := range by.waits.past {
		switch overlap := min(past.Wall, past.end-start); {
		case overlap <= 0:
		case w.Metric == labels.BlockedMutex && past.Metric == w.Metric && sameLine(past.At.Calls, w.At.Calls):
			// What matters is what it did once it had the lock.
			w.Queued, start, best, most = true, past.end, nil, 0
		case overlap > most:
			best, most = past, overlap
		}
	}
	if best == nil || most < (s.now-start)/partThatMatters {
		return 0
	}
	if best.steps >= 2*chainSteps {
		*best = pastWait{*shortened(&best.Wait, chainSteps), best.end, chainSteps}
	}
	w.Earlier = &best.Wait
	return best.steps
}

func sameLine(a, b *labels.Calls) bool {
	return a != nil && b != nil && *a.Frames[a.Own] == *b.Frames[b.Own]
}

func shortened(w *labels.Wait, steps int) *labels.Wait {
	if w == nil || steps == 0 {
		return nil
	}
	c := *w
	c.Earlier = shortened(w.Earlier, steps-1)
	return &c
}

// remember adds a wait, in place of those that can no longer be the one that matters.
func (w *waits) remember(latest *pastWait) {
	w.past = slices.DeleteFunc(w.past, func(old *pastWait) bool {
		return old.Wall <= latest.Wall || old.Wall < (latest.end-old.end)/partThatMatters
	})
	if len(w.past) == maxRemembered {
		w.past = slices.Delete(w.past, 1, 2)
	}
	w.past = append(w.past, latest)
}

// assist takes one end of an assist, before the goroutine's state does.
func (s *scheduler) assist(g *goroutine, begin bool, c *calls) {
	if !s.wantsCode || g == nil {
		return
	}
	p := &g.waits.assist
	if p.active {
		s.wait = labels.Wait{At: s.place(g, p.calls), Metric: labels.GCAssist}
		s.sendWait(g, p, s.now)
	}
	*p = pending{active: begin, start: s.now, covered: s.covered(g, s.now), calls: c.public()}
}

// cutWaits sends what a goroutine has waited up to a time, at which its innermost span
// changes or the trace stops.
func (s *scheduler) cutWaits(g *goroutine, t int64, open bool) {
	if p := &g.waits.current; p.active {
		s.wait, p.cut = labels.Wait{At: s.place(g, p.calls), Metric: g.state.metric(), Open: open}, true
		s.sendWait(g, p, t)
	}
	if p := &g.waits.assist; p.active {
		s.wait, p.cut = labels.Wait{At: s.place(g, p.calls), Metric: labels.GCAssist, Open: open}, true
		s.sendWait(g, p, t)
	}
}

// restartWaits gives the rest of the waits that were cut to the span that is now innermost.
func (s *scheduler) restartWaits(g *goroutine, t int64) {
	for _, p := range [...]*pending{&g.waits.current, &g.waits.assist} {
		if p.active {
			p.start = max(p.start, t)
			p.covered = s.covered(g, p.start)
		}
	}
}

// sendWait sends s.wait, with the part of its time that is measured.
func (s *scheduler) sendWait(g *goroutine, p *pending, end int64) {
	w, start := &s.wait, s.clip(p.start)
	w.Wall = s.clip(end) - start
	w.Self = min(max(w.Wall-(s.covered(g, end)-p.covered), 0), w.Wall)
	if w.Wall > 0 && (!p.cut || w.Wall >= minPiece) {
		s.send(g, start, w)
	}
}

// sampled takes a CPU sample. The goroutine may be nil.
func (s *scheduler) sampled(g *goroutine, c *calls) {
	// A thread that is putting a goroutine aside is still counted as that goroutine.
	if s.wantsCode && g != nil && c != nil && (g.state&indexMask == running || g.state&indexMask == inSyscall) {
		s.sample.At = s.place(g, c.shown)
		s.send(g, s.now, &s.sample)
	}
}

func (s *scheduler) send(g *goroutine, t int64, d labels.Detail) {
	// An event can only be of the innermost span of a track, and another goroutine may
	// have begun one there.
	if in := g.innermost; in != nil && !s.muted && (in.track.Loose || in.children.Open == 0) {
		s.sink.Event(labels.Event{Track: in.track, Span: in.id, Path: in.path, Time: t, Detail: d})
	}
}
