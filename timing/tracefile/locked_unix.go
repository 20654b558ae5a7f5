//go:build linux || darwin || freebsd

package tracefile

import (
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// locked reports whether a recorder holds the lock on r's file.
func locked(r io.ReaderAt) (held bool) {
	file, ok := r.(syscall.Conn)
	if !ok {
		return false
	}
	conn, err := file.SyscallConn()
	if err != nil {
		return false
	}
	_ = conn.Control(func(fd uintptr) {
		err := unix.Flock(int(fd), unix.LOCK_SH|unix.LOCK_NB)
		held = errors.Is(err, unix.EWOULDBLOCK)
		if err == nil {
			_ = unix.Flock(int(fd), unix.LOCK_UN)
		}
	})
	return held
}
