package store

import (
	"os"
	"path/filepath"
	"syscall"
	"unsafe"
)

var getDiskFreeSpace = syscall.NewLazyDLL("kernel32.dll").NewProc("GetDiskFreeSpaceExW")

// freeSpace returns how many bytes the program may still write to f's disk.
func freeSpace(f *os.File) (int64, bool) {
	var free uint64
	folder, err := syscall.UTF16PtrFromString(filepath.Dir(f.Name()))
	if err != nil {
		return 0, false
	}
	ok, _, _ := getDiskFreeSpace.Call(uintptr(unsafe.Pointer(folder)), uintptr(unsafe.Pointer(&free)), 0, 0)
	return int64(free), ok != 0
}
