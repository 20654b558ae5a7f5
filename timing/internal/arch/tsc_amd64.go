//go:build !purego

package arch

import "sync/atomic"

// HasTSC reports whether TSC can read the counter.
const HasTSC = true

var tscInUse atomic.Uint32

// UseTSC has TSC read the counter from now on.
func UseTSC() { tscInUse.Store(1) }

// TSC returns [Self] and, once UseTSC has been called, the processor's time-stamp counter.
// Until then it returns NoTicks.
func TSC() (ticks uint64, caller Caller)

// Ticks reads the time-stamp counter. Being assembly, it is safe on any stack, whatever
// a build adds to Go code.
func Ticks() int64
