package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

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
	stream := func(w io.Writer, terminal bool) error {
		if terminal && !f.readable {
			return fmt.Errorf("--format %s is not for a terminal: use -o FILE, or a pipe", f.name)
		}
		return write(w)
	}
	if name == "-" || os.SameFile(old, statOf("-", a.stdout)) {
		return stream(a.stdout, a.terminal)
	}
	if old == nil {
		return replaceFile(name, nil, write)
	}
	// This also refuses a folder, and a read-only file that a rename would replace.
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return cmp.Or(stream(file, isTerminal(file)), file.Close())
	}
	file.Close()
	if err := spareRecording(name, f); err != nil {
		return err
	}
	return replaceFile(name, old, write)
}

// spareRecording fails if the named file is a trace.bin that f must not replace.
func spareRecording(name string, f *exportFormat) error {
	file, err := os.Open(name)
	if err != nil {
		return nil // it may be write-only
	}
	defer file.Close()
	if state, err := tracefile.State(file); err == nil && state != labels.Closed && state != labels.Failed {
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

// replaceFile writes beside name and then renames, so that name is never partly
// written. old describes the file that is there, if any.
func replaceFile(name string, old fs.FileInfo, write func(io.Writer) error) (err error) {
	target, err := followLinks(name)
	if err != nil {
		return err
	}
	folder, _ := filepath.Split(target)
	temp := folder + ".timingview-" + rand.Text()
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temp {
			err = fmt.Errorf("%s: %w", name, pathErr.Err)
		}
	}()
	defer removeOnSignal(temp)()
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	if old != nil {
		_ = file.Chmod(mode) // undoes the umask, on file systems that have modes
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(temp, target)
}

// followLinks returns the file that writing to name would fill, which need not exist.
func followLinks(name string) (string, error) {
	const maxLinks = 40
	target := name
	for range maxLinks {
		next, err := os.Readlink(target)
		if err != nil {
			return target, nil
		}
		if folder, _ := filepath.Split(target); !filepath.IsAbs(next) {
			next = folder + next // Join would undo a ".." without regard to links
		}
		target = next
	}
	return "", fmt.Errorf("%s: too many levels of symbolic links", name)
}

// removeOnSignal makes an interrupt or a hangup remove a file and exit, until stop is called.
func removeOnSignal(name string) (stop func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		if _, ok := <-signals; ok {
			os.Remove(name)
			os.Exit(2)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
