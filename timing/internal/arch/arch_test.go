package arch_test

import (
	"bytes"
	"encoding/binary"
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

func TestGTellsLiveGoroutinesApart(t *testing.T) {
	if !arch.HasG {
		require.Zero(t, arch.G())
		return
	}
	mine, other := arch.G(), make(chan uintptr)
	go func() { other <- arch.G() }()
	require.NotEqual(t, mine, <-other)
	require.Equal(t, mine, arch.G())
}

func TestExitedShowsOnceTheRecordIsReused(t *testing.T) {
	if !arch.HasG {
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

func TestFaultFlagIsTheGoroutinesSetting(t *testing.T) {
	flag := arch.FaultFlag()
	require.Equal(t, arch.HasG, flag != nil, "without it, spans in a file take the long way")
	if flag != nil {
		*flag = true
		require.True(t, debug.SetPanicOnFault(false))
		require.False(t, *flag)
	}
}

func TestTSCAdvances(t *testing.T) {
	before, g := arch.TSC()
	if !arch.HasTSC {
		require.Zero(t, before)
		return
	}
	require.Equal(t, arch.G(), g)
	time.Sleep(time.Millisecond)
	after, _ := arch.TSC()
	require.Greater(t, after, before)
}

func TestPublishedWordsAreLittleEndian(t *testing.T) {
	b := make([]byte, 16)
	arch.Publish64((*[8]byte)(b), 0x0807060504030201)
	arch.Publish32((*[4]byte)(b[8:]), 0x0c0b0a09)
	require.Equal(t, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0, 0, 0, 0}, b)
	require.Equal(t, binary.NativeEndian.Uint32(b[4:]), arch.Word((*[4]byte)(b[4:])).Load())
}

// favour asks until the caller is favoured, and reports whether that can be.
func favour(l *arch.Lock) bool {
	for try := 0; try < 200 && !l.Favours(); try++ {
		time.Sleep(time.Millisecond)
		l.Lock()
		l.Favour()
		l.Unlock()
	}
	return l.Favours()
}

func TestOnlyTheFirstFavouriteEnters(t *testing.T) {
	var l arch.Lock
	require.False(t, l.Favours())
	if !favour(&l) {
		require.False(t, l.Enter(arch.G()))
		t.Skip("this build favours nobody")
	}
	require.True(t, l.Enter(arch.G()))
	l.Exit()

	var wg sync.WaitGroup
	wg.Go(func() {
		assert.False(t, l.Enter(arch.G()))
		l.Lock()
		defer l.Unlock()
		l.Favour()
		assert.False(t, l.Favours())
	})
	wg.Wait()
	require.False(t, l.Enter(arch.G()), "the favour was withdrawn")
	require.True(t, favour(&l))
}

// The favourite is favoured again at every chance, so that each Lock by another
// goroutine races with an Enter. An overlap would lose an increment.
func TestLockExcludesTheFavourite(t *testing.T) {
	const visitors, visits = 2, 3000
	var l arch.Lock
	var count, own int
	increment := func() {
		before := count
		for range 20 {
			arch.G()
		}
		count = before + 1
	}
	favour(&l)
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
		if l.Favours() && l.Enter(arch.G()) {
			increment()
			l.Exit()
		} else {
			l.Lock()
			increment()
			l.Favour()
			l.Unlock()
		}
		if own%1000 == 0 {
			runtime.Gosched()
		}
	}
	require.Equal(t, own+visitors*visits, count)
}
