package runtime

// timingviewThreadCPU returns the kernel's CPU time for this thread, or 0. It leaves
// that to the recorder, whose code the race detector cannot follow on a system stack.
func timingviewThreadCPU() (cpu int64) {
	if !raceenabled && timingviewClock.threadCPU != nil {
		cpu, _ = timingviewClock.threadCPU()
	}
	return cpu
}
