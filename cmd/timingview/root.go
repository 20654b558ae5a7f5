package main

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set for a release, by -ldflags "-X main.version=v1.2.3".
var version string

// newRootCommand returns the tree command under the program's own name.
func newRootCommand(a *app) *cobra.Command {
	root := newTreeCommand(a)
	root.Use = "timingview [flags] FILE..."
	root.Short = "Show where a program's time went"
	root.Long = `timingview shows where a program's time went, as a tree of "name cpu/wall" lines.

A FILE is a trace.bin, a Chrome Trace Event JSON file or a Go execution trace,
gzipped or not; a folder of those; "-" for standard input; or the URL of a running
program. Several files merge. Without a command, timingview runs "tree".

The exit code is 0 when done, 1 if a check failed, and 2 for an error or a
check that could not judge.`
	root.Example = `  timingview trace.bin
  timingview top --sort cpu trace.bin
  timingview slowest gc trace.bin
  timingview why gc trace.bin
  timingview diff --fail-over 10% old/ new/
  timingview export --format pprof -o trace.pprof trace.bin
  timingview web trace.bin`
	root.Version = buildVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SuggestionsMinimumDistance = 2
	root.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault) // files too
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)

	runTree := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		err := runTree(cmd, args)
		if near := cmd.SuggestionsFor(args[0]); errors.Is(err, fs.ErrNotExist) && len(near) > 0 {
			return fmt.Errorf("%w\ndid you mean the command %s?", err, strings.Join(near, " or "))
		}
		return err
	}
	root.AddCommand(
		newTreeCommand(a),
		newTopCommand(a),
		newMarksCommand(a),
		newInfoCommand(a),
		newSlowestCommand(a),
		newWhyCommand(a),
		newDiffCommand(a),
		newExportCommand(a),
		newWebCommand(a),
		newVersionCommand(a),
	)
	root.AddCommand(newBuildingCommands(a)...)
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes errors of "help WORD" and "completion WORD" for a word
// that is no command or shell. Left alone, they print some help and exit with 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				if _, rest, _ := root.Find(args); len(rest) > 0 {
					return usageError(root, fmt.Errorf("there is no command %q", rest[0]))
				}
				return nil
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error {
				return usageError(cmd, errors.New("name a shell"))
			}
		}
	}
}

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "timingview version", buildVersion())
			return err
		},
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
