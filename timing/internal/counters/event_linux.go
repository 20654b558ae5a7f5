//go:build !timingview_injected

package counters

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/labels"
)

// capUserRDPMC is the bit of a page's Capabilities that allows RDPMC.
const capUserRDPMC = 1 << 2

// An event is one perf event of one thread.
type event struct {
	metric labels.Metric
	fd     int
	mapped []byte // the event's first page; nil unless RDPMC is allowed
}

// A reading is what read(2) returns for the format that openEvent asks for.
// The event missed whatever the thread did while it was enabled and not running,
// as on the kind of core that a hybrid processor does not count it on.
type reading struct{ count, enabled, running uint64 }

// errFiltered is the refusal under a seccomp filter. A filter may answer an unusual
// system call by killing the process, as systemd's does by default, and there is
// no way to ask it first.
var errFiltered = errors.New("perf events are not tried under a seccomp filter, which might end the program for it")

func filtered() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode != 0
}

const anyCPU = -1

func openEvent(m labels.Metric, kind uint32, config uint64, cpu int) (*event, error) {
	if filtered() {
		return nil, errFiltered
	}
	attr := unix.PerfEventAttr{
		Type:        kind,
		Size:        unix.PERF_ATTR_SIZE_VER0,
		Config:      config,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
		// A pinned event takes no turns with others: it counts, or it fails.
		Bits: unix.PerfBitPinned | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	const thisThread, noGroup = 0, -1
	fd, err := unix.PerfEventOpen(&attr, thisThread, cpu, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, explain(err)
	}
	e := &event{metric: m, fd: fd}
	if haveRDPMC {
		// Without the page, as past the limit on locked memory, read(2) serves.
		e.mapped, _ = unix.Mmap(fd, 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED)
		if e.mapped != nil && e.page().Capabilities&capUserRDPMC == 0 {
			e.unmap()
		}
	}
	if _, ok := e.read(); !ok {
		e.close()
		return nil, errors.New("the processor has no free counter for it")
	}
	return e, nil
}

func explain(errno error) error {
	err := os.NewSyscallError("perf_event_open", errno)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV), errors.Is(err, unix.EOPNOTSUPP):
		return fmt.Errorf("this machine has no such hardware counter; many virtual machines have none (%w)", err)
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("perf events are refused, as by kernel.perf_event_paranoid above 2 (%w)", err)
	case errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("this kernel has no perf events (%w)", err)
	}
	return err
}

func (e *event) page() *unix.PerfEventMmapPage {
	return (*unix.PerfEventMmapPage)(unsafe.Pointer(&e.mapped[0]))
}

func (e *event) read() (r reading, ok bool) {
	if e.mapped != nil {
		r, ok = readPage(e.page(), rdpmc)
	}
	if !ok {
		// The call never blocks. It returns no bytes once a pinned event has failed.
		n, _, _ := unix.RawSyscall(unix.SYS_READ, uintptr(e.fd), uintptr(unsafe.Pointer(&r)), unsafe.Sizeof(r))
		ok = n == unsafe.Sizeof(r)
	}
	return r, ok
}

// readPage reads an event without a system call, and reports whether it could.
// The kernel changes Lock whenever it moves the event to another register or
// offset, which it can do between any two instructions here.
func readPage(p *unix.PerfEventMmapPage, register func(uint32) uint64) (reading, bool) {
	for {
		lock := atomic.LoadUint32(&p.Lock)
		index := p.Index
		if index == 0 || p.Capabilities&capUserRDPMC == 0 {
			return reading{}, false
		}
		// The register is a signed number of Pmc_width bits.
		unused := (64 - p.Pmc_width) % 64
		count := p.Offset + int64(register(index-1))<<unused>>unused
		r := reading{uint64(count), p.Time_enabled, p.Time_running}
		if atomic.LoadUint32(&p.Lock) == lock {
			return r, true
		}
	}
}

func (e *event) unmap() {
	_ = unix.Munmap(e.mapped) // fails only for a slice that Mmap did not return
	e.mapped = nil
}

func (e *event) close() {
	if e.mapped != nil {
		e.unmap()
	}
	_ = unix.Close(e.fd) // nothing was written, so nothing can be lost
}
