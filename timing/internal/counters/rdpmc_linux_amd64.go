package counters

const haveRDPMC = true

// rdpmc reads a counter register. It faults unless the process has mapped the
// page of an event that allows it.
func rdpmc(register uint32) uint64
