//go:build linux || darwin || freebsd

package store

import (
	"errors"
	"os"
	"syscall"
	"time"
)

const (
	canMap = true
	// noBlock makes opening a pipe that nobody reads an error, not a wait.
	noBlock = syscall.O_NONBLOCK
)

func mapFile(f *os.File, offset, size int64) ([]byte, error) {
	b, err := syscall.Mmap(int(f.Fd()), offset, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return b, os.NewSyscallError("mmap", err)
}

func unmapFile(b []byte) { _ = syscall.Munmap(b) }

// lock reports false if a recorder holds f. The lock goes with its process. A
// reader holds a shared one for an instant, and is waited for.
func lock(f *os.File) bool {
	refused := func(how int) bool {
		return errors.Is(syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	}
	for range 100 {
		if !refused(syscall.LOCK_EX) {
			return true
		}
		if refused(syscall.LOCK_SH) {
			break
		}
		unlock(f)
		time.Sleep(time.Millisecond)
	}
	return false
}

func unlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }

// freeSpace returns how many bytes the program may still write to f's disk.
func freeSpace(f *os.File) (int64, bool) {
	var disk syscall.Statfs_t
	err := syscall.Fstatfs(int(f.Fd()), &disk)
	// A file system that has no size, such as ramfs, says 0 for both.
	return int64(disk.Bavail) * int64(disk.Bsize), err == nil && disk.Blocks > 0 //nolint:unconvert // the types vary
}

// duplicate returns a second descriptor for f, or nil.
func duplicate(f *os.File) *os.File {
	// The lock keeps a process that starts meanwhile from inheriting it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Dup(int(f.Fd()))
	if err != nil {
		return nil
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), f.Name())
}

func removed(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}
