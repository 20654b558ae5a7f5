//go:build unix

package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// fromTerminal reports whether a signal is one that a key sends, while this process
// has the keyboard. The child then got it too, and many programs take a second
// interrupt to mean that they should not clean up.
func fromTerminal(s os.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && foreground == own
}

func noteSignal(end *End, state *os.ProcessState) {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		end.Code, end.Signal = 128+int(status.Signal()), status.Signal()
	}
}
