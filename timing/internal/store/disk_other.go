//go:build !linux && !darwin && !freebsd && !windows

package store

import "os"

func freeSpace(*os.File) (int64, bool) { return 0, false }
