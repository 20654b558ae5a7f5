package clock

import (
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing/internal/arch"
)

// Carries reports whether CPU time is carried forward between system calls.
const Carries = arch.HasG

func kernelTrustsTSC() bool {
	name, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return err == nil && string(name) == "tsc\n"
}

func threadID() int64 { return int64(unix.Gettid()) }

// threadCPU reads the CPU clock of any thread in this process. The clock's id
// is the complement of the thread's, then three bits for "per thread, precise".
func threadCPU(thread int64) (int64, bool) { return read(^int32(thread)<<3 | 6) }

func threadExited(thread int64) bool {
	_, ok := threadCPU(thread)
	return !ok
}

// A watch is a thread's perf page, whose lock word the kernel changes whenever
// it switches the thread back in.
type watch struct{ page atomic.Pointer[[]byte] }

const lockWordOffset = 8

var stopped []byte

// startWatch maps the page on another goroutine, since the first perf event of
// a process can take over 10 ms to open.
func startWatch(thread int64, done func()) *watch {
	if RefusePerf.Load() {
		return nil
	}
	w := new(watch)
	go func() {
		page := mapPerfPage(thread)
		if page == nil {
			return
		}
		if !w.page.CompareAndSwap(nil, &page) {
			_ = unix.Munmap(page)
		} else if done != nil {
			done()
		}
	}()
	return w
}

func mapPerfPage(thread int64) []byte {
	if arch.Filtered() {
		RefusePerf.Store(true)
		return nil
	}
	attr := unix.PerfEventAttr{
		Size:   unix.PERF_ATTR_SIZE_VER0,
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_DUMMY,
		Bits:   unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, int(thread), -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		if os.IsPermission(err) || err == unix.ENOSYS {
			RefusePerf.Store(true)
		}
		return nil
	}
	defer unix.Close(fd)
	page, _ := unix.Mmap(fd, 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
	return page
}

// word returns the lock word, or nil if the page is not mapped yet.
func (w *watch) word() *atomic.Uint32 {
	page := w.page.Load()
	if page == nil || page == &stopped {
		return nil
	}
	return arch.Word((*[4]byte)((*page)[lockWordOffset:]))
}

func (w *watch) stop() {
	if page := w.page.Swap(&stopped); page != nil && page != &stopped {
		_ = unix.Munmap(*page)
	}
}
