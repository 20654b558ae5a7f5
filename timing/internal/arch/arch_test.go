package arch_test

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/internal/arch"
)

func TestGoroutineIDIsTheRuntimes(t *testing.T) {
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			g := arch.Current()
			assert.True(t, bytes.HasPrefix(debug.Stack(), fmt.Appendf(nil, "goroutine %d ", g.ID)))
			assert.False(t, g.Exited())
		})
	}
	wg.Wait()
}

func TestKeysTellLiveGoroutinesApart(t *testing.T) {
	mine, other := arch.Current().Key(), make(chan uintptr)
	go func() { other <- arch.Current().Key() }()
	require.NotEqual(t, mine, <-other)
	require.Equal(t, mine, arch.Current().Key())
}

func TestThreadsOfLockedGoroutinesDiffer(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mine, other := arch.Self().Thread(), make(chan uintptr)
	if mine == 0 {
		t.Skip("this build cannot tell")
	}
	for range 100 {
		go func() { other <- arch.Self().Thread() }()
		require.NotEqual(t, mine, <-other)
		require.Equal(t, mine, arch.Self().Thread())
	}
}

func TestExitedShowsOnceTheRecordIsReused(t *testing.T) {
	if !arch.CheapIDs() {
		t.Skip("the portable twin cannot tell")
	}
	ids := make(chan arch.Goroutine)
	var all []arch.Goroutine
	for !slices.ContainsFunc(all, arch.Goroutine.Exited) {
		require.Less(t, len(all), 5000)
		go func() { ids <- arch.Current() }()
		all = append(all, <-ids)
	}
}

func TestSetPanicOnFaultIsTheGoroutinesSetting(t *testing.T) {
	require.True(t, arch.CanSetPanicOnFault(), "without it, every span takes the general path")
	require.False(t, arch.Self().SetPanicOnFault(true))
	require.True(t, debug.SetPanicOnFault(false))
	require.False(t, arch.Self().SetPanicOnFault(false))
}

func TestGuardsLetOtherPanicsPass(t *testing.T) {
	require.PanicsWithValue(t, "a bug", func() { arch.Guard(make([]byte, 8), func() { panic("a bug") }) })
	require.PanicsWithValue(t, "a bug", func() {
		arch.Self().SetPanicOnFault(true)
		defer arch.RecoverFault()
		panic("a bug")
	})
	require.Panics(t, func() { arch.Guard(make([]byte, 8), func() { *(*int)(nil) = 1 }) })
	require.False(t, debug.SetPanicOnFault(false))
}

func TestTSCAdvances(t *testing.T) {
	arch.UseTSC()
	before, caller := arch.TSC()
	require.Equal(t, arch.Self(), caller)
	time.Sleep(time.Millisecond)
	after, _ := arch.TSC()
	require.Equal(t, arch.HasTSC, after > before)
}

func TestThisProgramIsKnownToUseNeitherIterPullNorBubbles(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("its functions have no addresses")
	}
	require.False(t, arch.MayUseIterPull())
	require.False(t, arch.MayUseBubbles())
	require.False(t, arch.InBubble())
}

func TestInDoubtEverythingMayBeLinked(t *testing.T) {
	pc, _, _, _ := runtime.Caller(0)
	require.Equal(t, []bool{true}, arch.Linked(pc, "runtime.", []string{"no such landmark"}, "no such function"))
}

func TestPublishedWordsAreLittleEndian(t *testing.T) {
	b := make([]byte, 16)
	arch.Publish64((*[8]byte)(b), 0x0807060504030201)
	arch.Publish32((*[4]byte)(b[8:]), 0x0c0b0a09)
	require.Equal(t, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0, 0, 0, 0}, b)
}

// The favourite is favoured again at every chance, so that each Lock by another
// goroutine races with a TryEnter. An overlap would lose an increment.
func TestLockExcludesTheFavourite(t *testing.T) {
	const visitors, visits = 2, 3000
	var l arch.Lock
	var count, own int
	increment := func() {
		before := count
		for range 20 {
			_ = arch.Self()
		}
		count = before + 1
	}
	var left atomic.Int32
	left.Store(visitors)
	for range visitors {
		go func() {
			defer left.Add(-1)
			for visit := range visits {
				l.Lock()
				increment()
				l.Unlock()
				for start := time.Now(); time.Since(start) < time.Duration(visit%20)*time.Microsecond; {
					runtime.Gosched()
				}
			}
		}()
	}
	for ; left.Load() > 0; own++ {
		if exit := l.TryEnter(arch.Self()); exit != nil && own%64 != 0 {
			increment()
			exit.Leave()
			continue
		} else if exit != nil {
			exit.Leave()
		}
		l.Lock()
		increment()
		l.Favour()
		l.Unlock()
		if own%1024 == 0 {
			runtime.Gosched()
		}
	}
	require.Equal(t, own+visitors*visits, count)
}

func TestOnlyTheFavouriteEntersAFavouredLock(t *testing.T) {
	var l arch.Lock
	l.Lock()
	l.Favour()
	l.Unlock()
	if l.TryLock() {
		t.Skip("this build favours nobody")
	}
	l.TryEnter(arch.Self()).Leave()
	var wg sync.WaitGroup
	wg.Go(func() {
		assert.Nil(t, l.TryEnter(arch.Self()))
		l.Lock()
		defer l.Unlock()
		assert.Nil(t, l.TryEnter(arch.Self()))
	})
	wg.Wait()
	require.True(t, l.TryLock(), "the favour was withdrawn")
}
