//go:build !linux && !darwin && !freebsd

package clock

// HasCPU reports whether this system has a CPU clock for each thread.
const HasCPU = false

const cpuResolution = 0

// ProcessCPU returns the CPU time of all threads, and whether the system tells it.
func ProcessCPU() (int64, bool) { return 0, false }

func ownCPU() (int64, bool) { return 0, false }
