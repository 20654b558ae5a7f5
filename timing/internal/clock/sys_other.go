//go:build !linux && !darwin && !freebsd

package clock

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = false

func ownCPU() (int64, bool) { return 0, false }

func kernelWall() int64 { return monotonic() }
