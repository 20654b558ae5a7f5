//go:build (amd64 || arm64) && !purego && !go1.27

package arch

import (
	"runtime/debug"
	"unsafe"
)

// This file reaches further into the runtime's record of a goroutine, and writes
// to it. Raise the release in its build line, and in its twin's, only once the
// tests pass on that release.

// Thread returns a number for the thread that the goroutine is on, which no other
// live thread has, or 0 if that cannot be told. Asking the kernel costs five spans.
//
//go:norace
//go:nocheckptr
func (c Caller) Thread() uintptr {
	const offsetOfThread = 48
	return *(*uintptr)(unsafe.Add(c.g, offsetOfThread))
}

// SetPanicOnFault is [debug.SetPanicOnFault] for the calling goroutine c. Four
// calls of that function would be a seventh of a span.
//
//go:norace
//go:nocheckptr
func (c Caller) SetPanicOnFault(on bool) (was bool) {
	flag := (*bool)(unsafe.Add(c.g, faultFlagOffset))
	was, *flag = *flag, on
	return was
}

// faultFlagOffset is where the record has the setting, or 0 if that was not found.
var faultFlagOffset = findFaultFlag()

// CanSetPanicOnFault reports whether [Caller.SetPanicOnFault] may be called.
func CanSetPanicOnFault() bool { return faultFlagOffset != 0 }

// findFaultFlag looks for the one byte that follows the setting.
//
//go:norace
func findFaultFlag() (offset uintptr) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(false))
	var follows [8 * recordWords]int
	const toggles = 4
	for toggle := range toggles {
		debug.SetPanicOnFault(toggle%2 == 1)
		for i, b := range (*[len(follows)]byte)(getg()) {
			if int(b) == toggle%2 {
				follows[i]++
			}
		}
	}
	for i, n := range follows {
		if n < toggles {
			continue
		}
		if offset != 0 {
			return 0
		}
		offset = uintptr(i)
	}
	return offset
}
