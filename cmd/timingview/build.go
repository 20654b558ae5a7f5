package main

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/cmd/internal/instrument"
)

// newBuildingCommands returns the commands that wrap the go command.
func newBuildingCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newRunCommand(a), newTestCommand(a), newBuildCommand(a), newToolexecCommand(a)}
}

func newBuildCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build -o BINARY [flags] PACKAGE",
		Short: "Build a Go program that records when TIMING_TRACE is set",
		Long: `Build a Go program as "timingview run" does, to run later or elsewhere. It
records to the file that TIMING_TRACE names, and without that records nothing.`,
		Example: `  timingview build -o server ./cmd/server
  TIMING_TRACE=trace.bin ./server`,
	}
	build := addBuildFlags(cmd)
	binary := cmd.Flags().StringP("output", "o", "", "write the program to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *binary == "" || len(args) == 0 {
			return usageError(cmd, errors.New("name a package, and with -o a file to write"))
		}
		build.Packages = args
		return build.Make(*binary, a.stderr)
	}
	return cmd
}

func addFuncsFlag(cmd *cobra.Command, patterns *[]string) {
	cmd.Flags().StringArrayVar(patterns, "funcs", nil,
		"make spans of the functions that match this `pattern`, such as ./..., net/http or 'bbolt.(*DB).*'")
}

func addBuildFlags(cmd *cobra.Command) *instrument.Build {
	build := new(instrument.Build)
	addFuncsFlag(cmd, &build.Funcs)
	cmd.Flags().StringArrayVar(&build.GoFlags, "go", nil, "give the go command this build `flag`, as in --go=-race")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usageError(cmd, fmt.Errorf("%w; a flag of go's is written --go=-race, and the program's come after --", err))
	})
	return build
}

// splitAtDash returns the packages, and the arguments after "--".
func splitAtDash(cmd *cobra.Command, args []string) (packages, rest []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func newToolexecCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "toolexec [flags] TOOL [ARGS]",
		Short: "Do what build does, inside another build system",
		Long: `Run one of Go's tools, for the go command's flag -toolexec. The result is what
"timingview build" makes. Patterns name packages by import path, and not by folder.`,
		Example: `  go build -toolexec 'timingview toolexec' ./cmd/server
  go build -toolexec 'timingview toolexec --funcs net/http' ./cmd/server`,
	}
	var options instrument.Options
	addFuncsFlag(cmd, &options.Funcs)
	cmd.Flags().StringVar(&options.Plan, "plan", "", "for timingview's own use")
	cmd.Flags().Lookup("plan").Hidden = true
	cmd.Flags().SetInterspersed(false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageError(cmd, errors.New("toolexec is for the go command to run"))
		}
		err := instrument.Tool(options, args, a.stdin, a.stdout, a.stderr)
		if failure, ok := errors.AsType[*exec.ExitError](err); ok {
			return exitCode(max(failure.ExitCode(), 1))
		}
		return err
	}
	return cmd
}

// An exitCode ends the command as another program ended, which has said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

func passOn(code int) error {
	if code == 0 {
		return nil
	}
	return exitCode(code)
}
