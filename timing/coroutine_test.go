package timing_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
)

func TestOnlyTheRunningCoroutineGetsCPUTime(t *testing.T) {
	rec, track, clock := fake()
	run := track.Begin("run")
	a, b := track.Coroutine("a"), track.Coroutine("b")
	clock.Run(1)
	track.Switch(a)
	inA := track.Begin("a")
	clock.Run(2)
	track.Switch(b)
	track.Begin("b")
	clock.Run(4)
	clock.Wait(8)
	require.ElementsMatch(t, []string{"run 1/15 x1", "run/a 2/14 x1", "run/b 4/12 x1"}, outline(rec.Snapshot()))

	inA.End() // of a coroutine that is suspended
	clock.Run(16)
	b.Close() // while it runs
	clock.Run(32)
	track.Begin("main again").End()
	run.End()
	got := rec.Snapshot()
	require.ElementsMatch(t, []string{"run 33/63 x1", "run/a 2/14 x1", "run/b 20/28 x1", "run/main again 0/0 x1"},
		outline(got))
	require.Equal(t, "[{spans were ended by force b 1}]", notes(got))
}

func TestSwitchToAStrangeCoroutineMeansTheMainStack(t *testing.T) {
	rec, track, _ := fake()
	closed, own := track.Coroutine("closed"), track.Coroutine("own")
	closed.Close()
	main := track.Begin("main")
	for _, co := range []*timing.Coroutine{nil, closed, rec.Track("other").Coroutine("other")} {
		track.Switch(own)
		track.Switch(co)
		track.Begin("inner").End()
	}
	main.End()
	requireOutline(t, rec.Snapshot(), "main 0/0 x1", "main/inner 0/0 x3")
}
