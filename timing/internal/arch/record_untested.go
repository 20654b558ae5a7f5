//go:build !(amd64 || arm64) || purego || go1.27

package arch

import "runtime/debug"

// Thread returns 0: this build cannot tell the thread cheaply.
func (Caller) Thread() uintptr { return 0 }

// SetPanicOnFault is [debug.SetPanicOnFault].
func (Caller) SetPanicOnFault(on bool) (was bool) { return debug.SetPanicOnFault(on) }

// CanSetPanicOnFault reports whether [Caller.SetPanicOnFault] may be called.
func CanSetPanicOnFault() bool { return true }
