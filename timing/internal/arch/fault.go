package arch

import (
	"runtime/debug"
	"unsafe"
)

// Guard runs f, which touches the mapped file b, and reports false if b is gone,
// as it is once someone has truncated the file. Any other panic passes.
func Guard(b []byte, f func()) (ok bool) {
	was := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(was)
		if ok {
			return
		}
		if cause := recover(); !isFaultIn(b, cause) {
			panic(cause)
		}
	}()
	f()
	return true
}

// A fault is what the runtime panics with, where SetPanicOnFault has it panic.
type fault interface{ Addr() uintptr }

func isFaultIn(b []byte, cause any) bool {
	f, ok := cause.(fault)
	return ok && f.Addr()-uintptr(unsafe.Pointer(unsafe.SliceData(b))) < uintptr(len(b))
}

// RecoverFault is a cheaper guard, for code that touches nothing but a mapped file.
// Defer it after [Caller.SetPanicOnFault], and set that back once the file has been
// touched. Any panic but a fault passes.
//
// It takes no argument, since a deferred closure would add a tenth to a span.
func RecoverFault() {
	if !Self().SetPanicOnFault(false) {
		return
	}
	cause := recover()
	if _, ok := cause.(fault); !ok {
		panic(cause)
	}
}
