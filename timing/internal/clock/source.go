package clock

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/hook"
)

// A Source is the time base that a recorder's clocks share.
type Source struct {
	// Start is the calendar time at which wall time is zero.
	Start time.Time

	custom       func() (wall, cpu int64) // if set, it replaces both clocks
	everyEvent   bool
	goroutineCPU bool
	origin       int64
}

// Real starts a time base. With everyEvent, its clocks take no short cuts.
func Real(everyEvent bool) *Source {
	goroutineCPU := hook.On && startHooks()
	if everyEvent {
		hook.TrustNoGap()
	}
	return &Source{Start: realNow(), origin: monotonic(), everyEvent: everyEvent, goroutineCPU: goroutineCPU}
}

// Custom returns a time base that calls now. If that panics, failed is told why,
// and time stands still: a track's lock is held, perhaps on a goroutine of ours.
func Custom(now func() (wall, cpu time.Duration), failed func(cause any)) *Source {
	var lastWall, lastCPU atomic.Int64
	return &Source{Start: time.Now(), custom: func() (wall, cpu int64) {
		defer func() {
			if cause := recover(); cause != nil {
				failed(cause)
				wall, cpu = lastWall.Load(), lastCPU.Load()
			}
		}()
		w, c := now()
		lastWall.Store(int64(w))
		lastCPU.Store(int64(c))
		return int64(w), int64(c)
	}}
}

// Bubble follows the fake time of the caller's bubble of testing/synctest, in which
// each starts at zero. Seen from outside a bubble it reads zero, so that a clock
// stands still.
var Bubble = &Source{custom: func() (wall, cpu int64) {
	if !arch.InBubble() {
		return 0, 0
	}
	return int64(time.Since(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC))), 0
}}

// realNow returns the calendar time, in a bubble too.
func realNow() time.Time {
	var now syscall.Timeval
	if arch.InBubble() && syscall.Gettimeofday(&now) == nil {
		return time.Unix(0, now.Nano())
	}
	return time.Now()
}

// Origin returns the runtime's monotonic clock at wall time zero, or 0 if that is unknown.
func (s *Source) Origin() int64 {
	if !arch.NanotimeIsRuntimes || runtime.GOOS == "windows" {
		return 0
	}
	return s.origin
}

// Wall returns the nanoseconds since the source started.
func (s *Source) Wall() int64 {
	if s.custom != nil {
		wall, _ := s.custom()
		return wall
	}
	return monotonic() - s.origin
}

// UsesHooks reports whether spans on s get what hooks in the runtime measure. Those on
// a made-up clock do not, so that a test of them gives one result in any build.
func (s *Source) UsesHooks() bool { return hook.On && s.IsReal() }

// IsReal reports whether s came from [Real].
func (s *Source) IsReal() bool { return s.custom == nil }

func (s *Source) mayCarry() bool { return s.custom == nil && !s.everyEvent }

// UsesTSC reports whether wall time is carried forward with the TSC.
func (s *Source) UsesTSC() bool { return s.mayCarry() && trustTSC() }
