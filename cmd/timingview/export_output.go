package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/timingview/timingview/internal/atomicfile"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// writeOutput has write fill the named file, or standard output for "-".
func (a *app) writeOutput(name string, inputs []string, f *exportFormat, write func(io.Writer) error) error {
	if name == "" {
		return errors.New("-o names no file")
	}
	old := statOf(name, a.stdout)
	for _, in := range inputs {
		if old != nil && old.Mode().IsRegular() && os.SameFile(old, statOf(in, a.stdin)) {
			return fmt.Errorf("the output is the same file as the input %s", in)
		}
	}
	direct := func(w io.Writer, terminal bool) error {
		if terminal && !f.readable {
			return fmt.Errorf("--format %s is not for a terminal: use -o FILE, or a pipe", f.name)
		}
		return write(w)
	}
	if name == "-" || os.SameFile(old, statOf("-", a.stdout)) {
		return direct(a.stdout, a.terminal)
	}
	if old == nil {
		return atomicfile.Write(name, nil, write)
	}
	// This also refuses a folder, and a read-only file that a rename would replace.
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return cmp.Or(direct(file, isTerminal(file)), file.Close())
	}
	file.Close()
	if err := spareRecording(name, f); err != nil {
		return err
	}
	return atomicfile.Write(name, old, write)
}

// spareRecording fails if the named file is a trace.bin that f must not replace.
func spareRecording(name string, f *exportFormat) error {
	file, err := os.Open(name)
	if err != nil {
		return nil // it may be write-only
	}
	defer file.Close()
	state, err := tracefile.State(file)
	if err == nil && state != labels.Closed && state != labels.Failed {
		return fmt.Errorf("%s may be live, or left by a crash: to replace it, remove it first", name)
	}
	// "-o *.bin" takes the first recording for the output.
	if prefix, _ := bufio.NewReader(file).Peek(64); f.name != "bin" && tracefile.Is(prefix) {
		return fmt.Errorf("%s is a trace.bin: to replace it with another format, remove it first", name)
	}
	return nil
}

// statOf describes the named file, or for "-" the standard one. It returns nil if
// there is none.
func statOf(name string, standard any) (info fs.FileInfo) {
	if name != "-" {
		info, _ = os.Stat(name)
	} else if file, ok := standard.(*os.File); ok {
		info, _ = file.Stat()
	}
	return info
}
