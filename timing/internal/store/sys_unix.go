//go:build linux || darwin || freebsd

package store

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	canMap = true
	// noBlock makes opening a pipe that nobody reads an error, not a wait.
	noBlock = unix.O_NONBLOCK
)

func mapFile(f *os.File, offset, size int64) ([]byte, error) {
	b, err := unix.Mmap(int(f.Fd()), offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return b, os.NewSyscallError("mmap", err)
}

func unmapFile(b []byte) { _ = unix.Munmap(b) }

// lock reports false if a recorder holds f. The lock goes with its process. A
// reader holds a shared one for an instant, and is waited for.
func lock(f *os.File) bool {
	refused := func(how int) bool { return errors.Is(unix.Flock(int(f.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK) }
	for range 100 {
		if !refused(unix.LOCK_EX) {
			return true
		}
		if refused(unix.LOCK_SH) {
			break
		}
		unlock(f)
		time.Sleep(time.Millisecond)
	}
	return false
}

func unlock(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }

// freeSpace returns how many bytes the program may still write to f's disk.
func freeSpace(f *os.File) (int64, bool) {
	var disk unix.Statfs_t
	err := unix.Fstatfs(int(f.Fd()), &disk)
	// A file system that has no size, such as ramfs, says 0 for both.
	return int64(disk.Bavail) * int64(disk.Bsize), err == nil && disk.Blocks > 0 //nolint:unconvert // the types vary
}

// duplicate returns a second descriptor for f, or nil.
func duplicate(f *os.File) *os.File {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), f.Name())
}

func removed(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}
