// Command timingview reads traces, and prints, compares and exports their trees.
// Run "timingview help" for its commands.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/timingview/timingview/pretty"
)

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// errCheckFailed, or an error that wraps it, makes the exit code 1 and not 2.
var errCheckFailed = errors.New("check failed")

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := newApp(stdin, stdout, stderr)
	root := newRootCommand(a)
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	err := root.Execute()
	a.bar.erase()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	// Errors quote names from traces, which must not steer the terminal.
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(a.stderr, "timingview:", pretty.Text(line))
	}
	if errors.Is(err, errCheckFailed) {
		return 1
	}
	return 2
}
