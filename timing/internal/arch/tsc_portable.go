//go:build !amd64 || purego

package arch

// HasTSC reports whether TSC may be called.
const HasTSC = false

// TSC returns zeros.
func TSC() (ticks uint64, self uintptr) { return 0, 0 }
