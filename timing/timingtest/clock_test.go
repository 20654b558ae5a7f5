package timingtest_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/timingtest"
)

func TestClockAddsUpWhatGoroutinesPass(t *testing.T) {
	clock := timingtest.NewClock()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				clock.Run(2)
				clock.Wait(3)
			}
		})
	}
	wg.Wait()
	wall, cpu := clock.Now()
	require.EqualValues(t, 8*1000*(2+3), wall)
	require.EqualValues(t, 8*1000*2, cpu)
}
