package counters

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/labels"
)

func pin(t testing.TB) {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
}

func open(t testing.TB, metrics labels.Metrics) *Set {
	pin(t)
	s, err := Open(slices.Collect(metrics.All()))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// openSoftware counts page faults through the code that counts cycles.
func openSoftware(t testing.TB) *Set { return openSoftwareOn(t, anyCPU) }

func openSoftwareOn(t testing.TB, cpu int) *Set {
	s := open(t, 1<<labels.PageFaults)
	err := s.thread.openEvent(labels.Cycles, unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_PAGE_FAULTS, cpu)
	if err != nil {
		t.Skip(err)
	}
	s.metrics |= 1 << labels.Cycles
	return s
}

func during(t *testing.T, s *Set, work func()) map[labels.Metric]int64 {
	var before, after Reading
	require.True(t, s.Read(&before))
	work()
	require.True(t, s.Read(&after))
	totals, delta := s.Between(&before, &after), map[labels.Metric]int64{}
	for m := range totals.Metrics.All() {
		delta[m] = int64(totals.Values[len(delta)])
	}
	return delta
}

// touch causes one page fault for each page.
func touch(t *testing.T, pages int) {
	size := os.Getpagesize()
	mem, err := unix.Mmap(-1, 0, pages*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if !assert.NoError(t, err) {
		return
	}
	_ = unix.Madvise(mem, unix.MADV_NOHUGEPAGE) // fails where there are no huge pages
	for i := range pages {
		mem[i*size] = 1
	}
	assert.NoError(t, unix.Munmap(mem))
}

func TestRusage(t *testing.T) {
	s := open(t, fromRusage)
	delta := during(t, s, func() {
		touch(t, 300)
		for range 10 {
			time.Sleep(2 * time.Millisecond)
		}
	})
	assert.GreaterOrEqual(t, delta[labels.PageFaults], int64(300))
	assert.GreaterOrEqual(t, delta[labels.VoluntarySwitches]+delta[labels.InvoluntarySwitches], int64(5))
}

func TestOtherThreadsAreNotCounted(t *testing.T) {
	delta := during(t, openSoftware(t), func() {
		done := make(chan struct{})
		go func() {
			touch(t, 4000)
			close(done)
		}()
		<-done
	})
	assert.Less(t, delta[labels.PageFaults], int64(2000))
	assert.Less(t, delta[labels.Cycles], int64(2000))
}

func TestOnlyItsMetricsAreCounted(t *testing.T) {
	delta := during(t, open(t, 1<<labels.VoluntarySwitches), func() { touch(t, 10) })
	assert.Equal(t, []labels.Metric{labels.VoluntarySwitches}, slices.Collect(maps.Keys(delta)))
}

// An event that is tied to one processor stops and starts as the thread moves, as
// a hardware counter does on a processor with two kinds of core.
func TestAVisitToAnotherCoreCostsOnlyThatSpanItsCounts(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	defer func() { require.NoError(t, unix.SchedSetaffinity(0, &allowed)) }()
	if !allowed.IsSet(0) || !allowed.IsSet(1) {
		t.Skip("this needs processors 0 and 1")
	}
	moveTo := func(cpu int) {
		var only unix.CPUSet
		only.Set(cpu)
		require.NoError(t, unix.SchedSetaffinity(0, &only))
	}
	moveTo(0)
	s := openSoftwareOn(t, 0)
	visit := during(t, s, func() {
		moveTo(1)
		touch(t, 100)
		moveTo(0)
	})
	assert.NotContains(t, visit, labels.Cycles)
	assert.GreaterOrEqual(t, visit[labels.PageFaults], int64(100))
	assert.GreaterOrEqual(t, during(t, s, func() { touch(t, 100) })[labels.Cycles], int64(100))
}

func TestSoftwareEventAgreesWithRusage(t *testing.T) {
	s := openSoftware(t)
	delta := during(t, s, func() { touch(t, 1000) })
	assert.GreaterOrEqual(t, delta[labels.Cycles], int64(1000))
	assert.InDelta(t, delta[labels.PageFaults], delta[labels.Cycles], 50)

	var dst Reading
	assert.Zero(t, testing.AllocsPerRun(100, func() { s.Read(&dst) }))
}

func TestHardwareCountsOrSaysWhyNot(t *testing.T) {
	pin(t)
	s, err := Open(slices.Collect((fromPerf | fromRusage).All()))
	if err != nil {
		assert.Regexp(t, `^cannot count (cycles|instructions): .*(counter|perf events)`, err.Error())
		return
	}
	defer s.Close()
	delta := during(t, s, func() { touch(t, 1000) })
	if _, counted := delta[labels.Cycles]; !counted {
		t.Skip("the kernel took the counters away")
	}
	assert.Greater(t, delta[labels.Instructions], int64(1000))
	assert.Positive(t, delta[labels.Cycles])
}

func TestExplain(t *testing.T) {
	for errno, cause := range map[unix.Errno]string{
		unix.ENOENT: "no such hardware counter",
		unix.EACCES: "perf_event_paranoid",
		unix.EPERM:  "refused",
		unix.ENOSYS: "no perf events",
		unix.EMFILE: "too many open files",
	} {
		assert.ErrorContains(t, explain(errno), cause)
		assert.ErrorIs(t, explain(errno), errno)
	}
}

// A pipe stands in for the event's descriptor, to give what only a busy
// processor would.
func TestACounterThatFailedIsNeverReadAgain(t *testing.T) {
	whole := []byte{0: 7, 8: 9, 16: 9, 23: 0}
	var pipe [2]int
	require.NoError(t, unix.Pipe2(pipe[:], unix.O_NONBLOCK))
	defer unix.Close(pipe[1])
	s := &Set{thread: thread{events: []*event{{metric: labels.Cycles, fd: pipe[0]}}}}
	_, err := unix.Write(pipe[1], whole)
	require.NoError(t, err)
	assert.True(t, s.Read(new(Reading)))
	assert.False(t, s.Read(new(Reading)))
	_, err = unix.Write(pipe[1], whole)
	assert.ErrorIs(t, err, unix.EPIPE, "the descriptor is given back")
}

func TestCloseFromAnotherThread(t *testing.T) {
	s := openSoftware(t)
	go s.Close()
	for s.Read(new(Reading)) {
		runtime.Gosched()
	}
	assert.Empty(t, s.thread.events)
}

func TestCloseAfterTheThreadExits(t *testing.T) {
	var s Set
	opened := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		opened <- s.thread.openEvent(labels.Cycles, unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_TASK_CLOCK, anyCPU)
	}()
	if err := <-opened; err != nil {
		t.Skip(err)
	}
	time.Sleep(10 * time.Millisecond)
	fd := s.thread.events[0].fd
	s.Close()
	s.Close()
	_, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	assert.ErrorIs(t, err, unix.EBADF)
}

func TestReadPage(t *testing.T) {
	for name, c := range map[string]struct {
		width    uint16
		offset   int64
		register uint64
		want     uint64
	}{
		"positive":        {48, 1000, 234, 1234},
		"negative":        {48, 1 << 47, 1<<48 - 10, 1<<47 - 10},
		"as first loaded": {48, 1<<47 - 1, 1<<47 + 1, 0},
		"junk above":      {40, 5, 0xabc<<40 | 6, 11},
		"all 64 bits":     {64, 100, 1<<64 - 1, 99},
	} {
		page := unix.PerfEventMmapPage{
			Index: 3, Offset: c.offset, Pmc_width: c.width, Capabilities: capUserRDPMC,
			Time_enabled: 8, Time_running: 7,
		}
		got, ok := readPage(&page, func(register uint32) uint64 {
			assert.EqualValues(t, 2, register)
			return c.register
		})
		assert.True(t, ok, name)
		assert.Equal(t, reading{c.want, 8, 7}, got, name)
	}
}

func TestReadPageRetriesAfterASwitch(t *testing.T) {
	page := unix.PerfEventMmapPage{Index: 1, Offset: 100, Pmc_width: 48, Capabilities: capUserRDPMC}
	got, ok := readPage(&page, func(register uint32) uint64 {
		if register == 0 {
			page.Lock, page.Index, page.Offset = 2, 2, 500
			return 99999
		}
		return 7
	})
	assert.True(t, ok)
	assert.EqualValues(t, 507, got.count)
}

func TestReadPageLeavesTheRegisterAloneUnlessAllowed(t *testing.T) {
	for _, page := range []unix.PerfEventMmapPage{{Index: 1}, {Capabilities: capUserRDPMC}} {
		_, ok := readPage(&page, nil)
		assert.False(t, ok)
	}
}

func BenchmarkRead(b *testing.B) {
	s := open(b, fromRusage)
	var dst Reading
	for b.Loop() {
		s.Read(&dst)
	}
}
