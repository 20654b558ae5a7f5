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
	for inUse, try := 0, 0; try < 10_000; try++ {
		if f, err = os.OpenFile(name, flags, mode); errors.Is(err, fs.ErrExist) {
			err = errInUse
		} else if err != nil {
			return nil, false, err
		} else if err = vacate(f, &mode); err == nil {
			return f, true, nil
		} else {
			_ = f.Close()
		}
		if errors.Is(err, errInUse) {
			part := strconv.Itoa(os.Getpid())
			if inUse++; inUse > 1 {
				part += "-" + strconv.Itoa(inUse)
			}
			// Nobody asked for this name, so whatever has it is left alone.
			name, flags = Beside(path, part), flags|os.O_EXCL
		} else if !errors.Is(err, errMoved) {
			break
		}
	}
	return nil, false, fmt.Errorf("%s: %w", name, err)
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
