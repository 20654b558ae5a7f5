//go:build amd64 || arm64

package driver

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/windows"
)

// Library is the driver's name.
const Library = "nvcuda.dll"

func load(library string) (lookup func(string) (uintptr, error), err error) {
	handle, err := windows.LoadLibraryEx(library, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", library, err)
	}
	return func(symbol string) (uintptr, error) { return windows.GetProcAddress(handle, symbol) }, nil
}

func call(function, a, b, c uintptr) uintptr {
	result, _, _ := syscall.SyscallN(function, a, b, c)
	return result
}
