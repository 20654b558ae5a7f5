package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// These heaps leave room for the program and for fragmentation, under 256 MB and
// under the server's 512 MB.
const (
	heapBudget       = 170 << 20
	serverHeapBudget = 380 << 20
)

var serving atomic.Bool

// paceCollector adjusts GOGC after each collection, unless the user has set it.
// Most of a wide trace's heap stays in use, so letting it double is waste; and a
// fixed memory limit would make the collector thrash on a trace that needs more.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	var budget int64 = heapBudget
	if serving.Load() {
		budget = serverHeapBudget
	}
	debug.SetGCPercent(gcPercent(int64(live[0].Value.Uint64()), budget))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// gcPercent lets the heap grow by its distance from the budget, on either side.
func gcPercent(live, budget int64) int {
	distance := max(budget-live, live-budget)
	return int(min(max(100*distance/max(live, 1), 10), 100))
}
