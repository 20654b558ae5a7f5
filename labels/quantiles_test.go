package labels

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuantilesOfAnotherMetric(t *testing.T) {
	var halves [2]Stats
	for i := range int64(100) {
		span := &Span{Wall: 1000, CPU: 100 - i, Iterations: 1}
		halves[i%2].Add(span)
		halves[i%2].KeepValue(span, CPU)
	}
	var s Stats
	s.Merge(&halves[0])
	s.Merge(&halves[1])
	p90, known := s.QuantileOf(CPU, 0.9)
	assert.True(t, known)
	assert.InEpsilon(t, 90, p90, 0.02)
	assert.Equal(t, Spread{Iterations: 100, Sum: 5050, Min: 1, Max: 100}, s.Measure(CPU).PerIteration)
	wall, _ := s.QuantileOf(Wall, 0.9)
	assert.EqualValues(t, 1000, wall)
	_, known = s.QuantileOf(Cycles, 0.9)
	assert.False(t, known)

	without := &Span{Wall: 1000, CPU: Unknown, Iterations: 1}
	s.Add(without)
	s.KeepValue(without, CPU)
	_, known = s.QuantileOf(CPU, 0.9)
	assert.False(t, known, "one span lacks it")
}
