package tracefile

import "testing"

// UseWorkers makes any file divide among so many goroutines, until the test ends.
func UseWorkers(t testing.TB, count int) {
	usual := countWorkers
	countWorkers = func([]chunk, int) int { return count }
	t.Cleanup(func() { countWorkers = usual })
}
