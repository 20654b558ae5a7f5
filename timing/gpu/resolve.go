package gpu

import (
	"fmt"
	"time"

	"github.com/timingview/timingview/labels"
)

const (
	// pollEvery is how often events are resolved while any are pending.
	pollEvery = 10 * time.Millisecond
	// patience is how long a report waits for a device that reaches no event.
	patience = time.Minute
	// Two quartz clocks differ by less than one part in maxSlew.
	maxSlew = 10_000
)

var errStuck = fmt.Errorf("the device reached no event for %v", patience)

func (t *Timeline) record(s step) (err error) {
	s.queuedAt = t.rec.Now()
	if s.event, err = t.dev.Record(); err != nil {
		return err
	}
	if len(t.pending) == 0 {
		t.moved = time.Now()
	}
	t.pending = append(t.pending, s)
	t.arm()
	return nil
}

// arm makes sure that poll runs. An idle timeline has no timer and no goroutine.
func (t *Timeline) arm() {
	if !t.armed {
		t.armed = true
		time.AfterFunc(pollEvery, t.poll)
	}
}

func (t *Timeline) poll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for n := len(t.pending); n > 0 && t.resolve(); n-- {
		t.yield(0)
	}
	t.flushNotes()
	t.armed = false
	if len(t.pending) > 0 {
		t.arm()
	}
}

// yield lets go of the lock for a while.
func (t *Timeline) yield(d time.Duration) {
	t.mu.Unlock()
	time.Sleep(d)
	t.mu.Lock()
}

// resolve plays the oldest pending step, and reports whether there was one that
// the device had reached.
func (t *Timeline) resolve() bool {
	if len(t.pending) == 0 {
		return false
	}
	s := t.pending[0]
	done, err := t.dev.Done(s.event)
	if done && err == nil {
		s.at, err = t.place(&s)
	}
	if err != nil {
		t.abandon(err)
	}
	if !done || err != nil {
		return false
	}
	if t.resolved > 0 {
		t.dev.Release(t.last)
	}
	t.last, t.lastAt = s.event, s.at
	t.pending[0] = step{}
	t.pending = t.pending[1:]
	t.resolved++
	t.moved = time.Now()
	if _, onHost := t.dev.(hostClock); onHost && s.labelled() {
		t.count(noteNoDevice)
	}
	t.out.play(s)
	return true
}

// place returns when the device reached a step, on the recorder's clock.
//
// Each event is measured from the one before. It cannot have happened before it
// was queued, nor after now; where the clocks have drifted so far as to say
// otherwise, times are pulled into line, too slowly to falsify a duration.
func (t *Timeline) place(s *step) (time.Duration, error) {
	if s.kind == anchor {
		return s.queuedAt, nil
	}
	elapsed, err := t.dev.Elapsed(t.last, s.event)
	if err != nil {
		return 0, err
	}
	elapsed = max(elapsed, 0)
	at, slew := t.lastAt+elapsed, elapsed/maxSlew
	possible := min(max(at+t.drift, s.queuedAt), t.rec.Now())
	at = min(max(possible, at-slew), at+slew)
	t.drift = possible - at
	return at, nil
}

// drain resolves the steps that are pending now. It returns false if the device
// is stuck.
func (t *Timeline) drain() bool {
	const shortest, longest = 20 * time.Microsecond, time.Millisecond
	goal := t.resolved + uint64(len(t.pending))
	for pause := shortest; len(t.pending) > 0 && t.resolved < goal; {
		switch {
		case t.resolve():
			t.yield(0)
		case len(t.pending) > 0 && time.Since(t.moved) >= patience:
			return false
		default:
			t.yield(pause)
			pause = min(2*pause, longest)
		}
	}
	return true
}

// finish is drain for a caller that cannot come back later.
func (t *Timeline) finish() {
	if !t.drain() {
		t.abandon(errStuck)
	}
}

// fail stops the timeline from recording. Pending steps may still resolve.
func (t *Timeline) fail(err error) {
	if t.err == nil {
		t.err = err
		t.arm()
	}
}

// abandon is fail for a device that will resolve nothing more.
func (t *Timeline) abandon(err error) {
	t.fail(err)
	t.counts[noteFailed] += countLabelled(t.pending)
	t.pending = nil
}

// settle brings the track up to date for a report.
func (t *Timeline) settle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	stuck := !t.drain()
	if t.dev == nil {
		return
	}
	if stuck {
		t.out.note(labels.Note{Text: "some spans and marks are missing: " + errStuck.Error(), Name: t.name})
	}
	if t.err == nil && len(t.pending) == 0 {
		// No end is queued yet, so the open spans last until now at least.
		t.out.play(step{kind: tick, at: max(t.rec.Now(), t.lastAt)})
	}
	t.flushNotes()
}

// trackClock is the timeline as its track sees it.
type trackClock struct{ t *Timeline }

func (c trackClock) Now() time.Duration { return time.Duration(c.t.out.now.Load()) }

func (c trackClock) Sync() { c.t.settle() }
