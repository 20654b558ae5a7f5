// Package child runs a program so that whoever started this one notices no difference,
// and sees to the trace that it leaves.
package child

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

// An End is how a program ended.
type End struct {
	// Code is its exit code, or as a shell would have it, 128 plus the signal.
	Code int
	// Signal is what killed it, or nil.
	Signal os.Signal
	pid    int
}

// Run runs cmd to its end, and passes on the signals that are sent to this process.
// An error means that the program could not be started or waited for.
func Run(cmd *exec.Cmd) (End, error) {
	signals := make(chan os.Signal, 16)
	for _, s := range passedOn {
		// One that nohup or a shell set to be ignored must stay so, for the child to inherit.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return End{}, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if !fromTerminal(s) {
				_ = cmd.Process.Signal(s) // it may have just ended
			}
		case err := <-done:
			_, exited := errors.AsType[*exec.ExitError](err)
			if err != nil && !exited {
				return End{}, err
			}
			end := End{Code: cmd.ProcessState.ExitCode(), pid: cmd.Process.Pid}
			noteSignal(&end, cmd.ProcessState)
			return end, nil
		}
	}
}
