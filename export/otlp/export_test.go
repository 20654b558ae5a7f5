package otlp

import "testing"

// HoldAtMost lowers maxHeld for one test.
func HoldAtMost(t *testing.T, n int) {
	old := maxHeld
	maxHeld = n
	t.Cleanup(func() { maxHeld = old })
}
