package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapGrowsLeastNearItsBudget(t *testing.T) {
	for live, want := range map[int64]int{
		0: 100, heapBudget / 2: 100, heapBudget * 4 / 5: 25, heapBudget: 10, heapBudget * 2: 50, heapBudget * 100: 99,
	} {
		assert.Equal(t, want, gcPercent(live, heapBudget), "%d bytes live", live)
	}
}
