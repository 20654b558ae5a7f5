package main

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/term"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// An app is the world as a command sees it. Results go to stdout; notes,
// progress and errors to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	terminal bool // stdout is one
	color    bool
	bar      *progressBar // nil unless stderr is a terminal

	skippedIn map[string]bool // the folders of whose other files a note has told
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, terminal: isTerminal(stdout), skippedIn: map[string]bool{}}
	capable := understandsEscapes()
	a.color = a.terminal && capable && os.Getenv("NO_COLOR") == ""
	if capable && isTerminal(stderr) {
		a.bar = newProgressBar(stderr)
		a.stderr = a.bar.erasing(stderr)
		if a.terminal {
			a.stdout = a.bar.erasing(stdout)
		}
	}
	return a
}

func isTerminal(w io.Writer) bool {
	if erasing, ok := w.(erasingWriter); ok {
		w = erasing.out
	}
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// understandsEscapes rules out the terminals that would print colour codes as
// text: dumb ones, and the console that Windows had before Windows Terminal.
func understandsEscapes() bool {
	kind := os.Getenv("TERM")
	return kind != "dumb" && (runtime.GOOS != "windows" || kind != "" || os.Getenv("WT_SESSION") != "")
}

// style returns opts, and the options that suit stdout.
func (a *app) style(opts ...pretty.Option) []pretty.Option {
	if a.terminal {
		opts = append(opts, pretty.WithLegend())
	}
	if a.color {
		opts = append(opts, pretty.WithColor())
	}
	return opts
}

// notef prints one note.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, "note:", pretty.Text(fmt.Sprintf(format, args...)))
}

// reportOn prints a result that is made from t, with what its reader should know:
// before it where the program stopped, if it died, and after it the other notes. shown
// says which labels are in the result, or is nil if all are.
func (a *app) reportOn(t *tree.Tree, shown func(name string) bool, result func() error) error {
	lead := a.lead(t)
	err := result()
	if len(t.Roots) == 0 {
		a.notef("no spans")
	}
	for _, line := range append(report.Basics(t)[lead:], report.HeavyNote(t, shown)...) {
		a.notef("%s", line)
	}
	return err
}

// A terminal gets a report whole up to terminalRows, and past that its first cutRows.
const (
	terminalRows = 100
	cutRows      = 50
)

// lead prints where t's program stopped, if it died, and returns how many lines that took.
func (a *app) lead(t *tree.Tree) int {
	lines := report.Lead(t)
	for _, line := range lines {
		a.notef("%s", line)
	}
	return len(lines)
}

// printNotes prints some notes, each after a prefix.
func (a *app) printNotes(prefix string, notes []labels.Note) {
	for _, n := range notes {
		a.notef("%s%s", prefix, report.Note(n))
	}
}
