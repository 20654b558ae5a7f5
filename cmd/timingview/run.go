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
	trace := cmd.Flags().StringP("output", "o", "trace.bin", "write the trace to this `file`")
	options := addOptionsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		build.Packages, args = splitAtDash(cmd, args)
		if len(build.Packages) == 0 || len(build.Packages) > 1 && !strings.HasSuffix(build.Packages[1], ".go") {
			return usageError(cmd, errors.New("name one package, and put the program's arguments after --"))
		}
		end, err := a.buildAndRun(*build, args, *trace, *options)
		if err != nil {
			return err
		}
		run([]string{"tree", "--min-share=1%", "--", *trace}, nil, a.stderr, a.stderr)
		return exitCode(end.Code)
	}
	return cmd
}

func addOptionsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSlice("options", nil, "add these `words` to TIMING_OPTIONS, such as ring=64MiB,scheduler")
}

func (a *app) buildAndRun(build instrument.Build, args []string, trace string, options []string) (child.End, error) {
	dir, err := os.MkdirTemp("", "timingview-run")
	if err != nil {
		return child.End{}, err
	}
	defer os.RemoveAll(dir)
	// Given a folder, go gives the program its usual name.
	if err := build.Make(dir, a.stderr); err != nil {
		return child.End{}, err
	}
	built, err := os.ReadDir(dir)
	if err != nil {
		return child.End{}, err
	}
	if len(built) != 1 {
		return child.End{}, errors.New("that names several programs, and run takes one")
	}
	return a.record(exec.Command(filepath.Join(dir, built[0].Name()), args...), trace, options)
}

// record runs a program that timingview built, on this command's own streams.
func (a *app) record(program *exec.Cmd, trace string, options []string) (child.End, error) {
	// The program, or one that it starts, may change its folder.
	trace, err := filepath.Abs(trace)
	if err != nil {
		return child.End{}, err
	}
	program.Env = append(program.Environ(), "TIMING_TRACE="+trace)
	if len(options) > 0 {
		words := strings.Join(append([]string{os.Getenv("TIMING_OPTIONS")}, options...), ",")
		program.Env = append(program.Env, "TIMING_OPTIONS="+strings.TrimPrefix(words, ","))
	}
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	return child.Run(program)
}
