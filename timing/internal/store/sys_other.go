//go:build !linux && !darwin && !freebsd

package store

import (
	"errors"
	"os"
)

const (
	canMap  = false
	noBlock = 0
)

func mapFile(*os.File, int64, int64) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapFile([]byte) {}

func lock(*os.File) bool { return true }

func unlock(*os.File) {}

func duplicate(*os.File) *os.File { return nil }

func removed(os.FileInfo) bool { return false }
