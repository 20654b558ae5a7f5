//go:build race

package arch

// The race detector does not watch mapped memory, so here the flags are on the heap.
// Every store to them is atomic in this build, which leaves nothing to settle.

func flagOf(Caller) *Flag { return new(Flag) }

func settleFlags(*Flag) {}
