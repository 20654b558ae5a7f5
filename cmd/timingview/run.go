package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/cmd/internal/child"
	"github.com/timingview/timingview/cmd/internal/instrument"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/timing/query"
)

func newRunCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] PACKAGE [-- ARGS]",
		Short: "Profile a Go program without editing it",
		Long: `Build and run a Go program, leave its trace, and print its tree to standard error.
Every span has its goroutine's CPU time and allocations.

A program with spans of its own gets only those, and any other gets the functions
of its module, unless --funcs says otherwise. Arguments, standard streams, signals
and the exit code are the program's.`,
		Example: `  timingview run .
  timingview run -o old.bin ./cmd/server -- -port 8080
  timingview run --funcs ./... --funcs 'bbolt.(*DB).*' .`,
	}
	build := addBuildFlags(cmd)
	var recording child.Recording
	cmd.Flags().StringVarP(&recording.Trace, "output", "o", "trace.bin", "write the trace to this `file`")
	addOptionsFlag(cmd, &recording)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		build.Packages, args = splitAtDash(cmd, args)
		if len(build.Packages) == 0 || len(build.Packages) > 1 && !strings.HasSuffix(build.Packages[1], ".go") {
			return usageError(cmd, errors.New("name one package, and put the program's arguments after --"))
		}
		return a.buildAndRun(*build, args, recording)
	}
	return cmd
}

func addOptionsFlag(cmd *cobra.Command, r *child.Recording) {
	cmd.Flags().StringVar(&r.Options, "options", "", "add these `words` to TIMING_OPTIONS, such as ring=64MiB,gcstats")
}

func (a *app) buildAndRun(build instrument.Build, args []string, recording child.Recording) error {
	if err := recording.Check(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "timingview-run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build.Temporary = true
	// Given a folder, go gives the program its usual name.
	if err := build.Make(dir, a.stderr); err != nil {
		return err
	}
	built, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(built) != 1 {
		return errors.New("that names several programs, and run takes one")
	}
	end, trace, err := recording.Run(exec.Command(filepath.Join(dir, built[0].Name()), args...))
	if err != nil {
		return err
	}
	if end.Signal != nil {
		a.notef("the program was ended by a signal: %v", end.Signal)
	}
	if trace == "" {
		a.notef("the program wrote no trace to %s: if it has a recorder of its own, "+
			"read that one's file or use timing.FromEnv", recording.Trace)
		return passOn(end.Code)
	}
	// Standard output is the program's, and so is the exit code, whatever happens here.
	if err := newApp(nil, os.Stderr, os.Stderr).summarize(trace); err != nil {
		a.notef("%v", err)
	}
	return passOn(end.Code)
}

// summarize prints a trace's tree as on a terminal.
func (a *app) summarize(trace string) error {
	var filter query.Options
	t, err := a.fold([]string{trace}, filter, foldSums)
	a.bar.erase()
	if err != nil {
		return err
	}
	if report.Paths(t) > terminalRows {
		defer a.notef("timingview tree %s takes those flags", trace)
	}
	return a.dumpReadably(t, &filter, a.style())
}
