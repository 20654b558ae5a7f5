package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/timingview/timingview/timing/internal/wire"
)

var (
	errInUse = errors.New("in use by another recorder")
	errMoved = errors.New("changed while it was being opened")
)

// Beside returns path with a part put before its extension.
func Beside(path, part string) string {
	ext := filepath.Ext(path)
	return strings.TrimSuffix(path, ext) + "." + part + ext
}

// claim opens an empty file to record to, and destroys nothing but a trace that
// was closed. A device or a pipe is opened as it is, and is not regular.
func claim(path string) (f *os.File, regular bool, err error) {
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY|noBlock, 0)
		return f, false, err
	}
	if stat, err := os.Lstat(path); err == nil && stat.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
	}
	name, mode, flags := path, fs.FileMode(0o666), os.O_RDWR|os.O_CREATE
	const maxTries = 10_000
	inUse := 0
	for range maxTries {
		f, err = openEmpty(name, flags, &mode)
		switch {
		case errors.Is(err, errInUse):
			// Nobody asked for the next name, so whatever has it is left alone.
			inUse++
			name, flags = Beside(path, numbered(strconv.Itoa(os.Getpid()), inUse)), flags|os.O_EXCL
		case !errors.Is(err, errMoved):
			return f, err == nil, err
		}
	}
	return nil, false, err
}

// numbered returns a part of a name, with its number unless it is the first.
func numbered(part string, number int) string {
	if number > 1 {
		return part + "-" + strconv.Itoa(number)
	}
	return part
}

// openEmpty is one of claim's tries. After errMoved the same name is worth another.
func openEmpty(name string, flags int, mode *fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(name, flags, *mode)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %w", name, errInUse)
	} else if err != nil {
		return nil, err
	}
	if err := vacate(f, mode); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// reopen opens a claimed file again.
func reopen(f *os.File) (*os.File, error) {
	again, err := os.OpenFile(f.Name(), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	first, err1 := f.Stat()
	second, err2 := again.Stat()
	if err1 != nil || err2 != nil || !os.SameFile(first, second) {
		return nil, errors.Join(errMoved, err1, err2, again.Close())
	}
	return again, nil
}

// vacate locks f, and returns nil if it is empty. Otherwise it clears the name
// if it may, and returns errMoved. The next file keeps f's permissions.
func vacate(f *os.File, mode *fs.FileMode) error {
	if !lock(f) {
		return errInUse
	}
	stat, err := f.Stat()
	if err != nil {
		return err
	}
	if now, err := os.Stat(f.Name()); err != nil || !os.SameFile(stat, now) {
		return errMoved
	}
	if stat.Size() == 0 {
		return nil
	}
	*mode = stat.Mode().Perm()
	h, err := wire.ReadHeader(f, stat.Size())
	if errors.Is(err, wire.ErrNotTrace) {
		return errors.New("exists and is not a trace.bin, so it is not replaced")
	}
	if !canMap {
		_ = f.Close() // an open file cannot be moved on Windows
	}
	if err == nil && h.State == wire.StateClosed {
		err = os.Remove(f.Name())
	} else {
		err = setAside(f.Name(), stat.ModTime())
	}
	if err != nil && !canMap {
		return errInUse
	} else if err != nil {
		return err
	}
	return errMoved
}
