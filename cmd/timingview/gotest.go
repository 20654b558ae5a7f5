package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/cmd/internal/child"
	"github.com/timingview/timingview/cmd/internal/instrument"
)

func newTestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [flags] PACKAGE... [-- TEST FLAGS]",
		Short: "Profile Go tests and benchmarks without editing them",
		Long: `Run "go test" on packages built as "timingview run" builds a program, and add a
trace for each package to a folder, which "timingview diff" takes.`,
		Example: `  timingview test ./...
  timingview test -o new ./parser -- -run '^$' -bench .`,
	}
	build := addBuildFlags(cmd)
	var recording child.Recording
	cmd.Flags().StringVarP(&recording.Trace, "output", "o", "traces", "add the traces to this `folder`")
	addOptionsFlag(cmd, &recording)
	built := cmd.Flags().Bool("built", false, "for timingview's own use: run a test that go has built")
	cmd.Flags().Lookup("built").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		packages, rest := splitAtDash(cmd, args)
		if *built && len(rest) > 0 {
			return a.recordTest(rest, recording)
		}
		if len(packages) == 0 {
			return usageError(cmd, errors.New("name the packages to test"))
		}
		build.Packages = packages
		return a.goTest(*build, rest, recording)
	}
	return cmd
}

func (a *app) goTest(build instrument.Build, testFlags []string, recording child.Recording) error {
	folder := recording.Trace
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	recording.Trace = absolute + string(filepath.Separator)
	if err := recording.Check(); err != nil {
		return err
	}
	runner := []string{"test", "--built", "-o", recording.Trace, "--options=" + recording.Options, "--"}
	cmd, err := build.Test(testFlags, runner)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, a.stdout, a.stderr
	before := countTraces(folder)
	end, err := child.Run(cmd)
	if err != nil {
		return err
	}
	after := countTraces(folder)
	a.notef("traces in %s: %d new, and %d from before", folder, after-before, before)
	return passOn(end.Code)
}

func countTraces(folder string) (count int) {
	entries, _ := os.ReadDir(folder) // it may not be there yet
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".bin" {
			count++
		}
	}
	return count
}

func (a *app) recordTest(command []string, recording child.Recording) error {
	end, _, err := recording.Run(exec.Command(command[0], command[1:]...))
	if err != nil {
		return err
	}
	if end.Signal != nil {
		fmt.Fprintln(a.stderr, "signal:", end.Signal) // as go test would have said
	}
	return passOn(end.Code)
}
