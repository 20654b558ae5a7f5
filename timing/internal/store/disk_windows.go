package store

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// freeSpace returns how many bytes the program may still write to f's disk.
func freeSpace(f *os.File) (int64, bool) {
	var free uint64
	folder, err := windows.UTF16PtrFromString(filepath.Dir(f.Name()))
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(folder, &free, nil, nil)
	}
	return int64(free), err == nil
}
