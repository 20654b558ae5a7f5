package arch

import "golang.org/x/sys/unix"

// Filtered reports whether the process has a seccomp filter. A filter may answer
// an unusual system call by killing the process, as systemd's does by default,
// and there is no way to ask it first.
func Filtered() bool {
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && mode != 0
}
