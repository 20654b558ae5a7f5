//go:build linux && !amd64

package counters

const haveRDPMC = false

// rdpmc is never called, since no page is mapped without haveRDPMC.
func rdpmc(uint32) uint64 { return 0 }
