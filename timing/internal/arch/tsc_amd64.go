//go:build !purego

package arch

// HasTSC reports whether TSC may be called.
const HasTSC = true

// TSC returns the processor's time-stamp counter, and [G] in the same call.
func TSC() (ticks uint64, self uintptr)
