// Package atomicfile writes a command's output file whole or not at all.
package atomicfile

import (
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
)

// Write writes beside name and then renames, so that name is never partly
// written. old describes the file that is there, if any. An interrupt meanwhile
// ends the program.
func Write(name string, old fs.FileInfo, write func(io.Writer) error) (err error) {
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
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	if err := cmp.Or(err, file.Close()); err != nil {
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
