//go:build !amd64 || purego

package arch

// HasTSC reports whether TSC can read the counter.
const HasTSC = false

// UseTSC does nothing.
func UseTSC() {}

// TSC returns NoTicks and [Self].
func TSC() (ticks uint64, caller Caller) { return NoTicks, Self() }

// Ticks is never called without HasTSC.
func Ticks() int64 { return 0 }
