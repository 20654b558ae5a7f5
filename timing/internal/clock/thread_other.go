//go:build !linux

package clock

import "sync/atomic"

// Carries reports whether CPU time is carried forward between system calls.
const Carries = false

func kernelTrustsTSC() bool { return false }

func threadID() int64 { return 0 }

func threadCPU(int64) (int64, bool) { return 0, false }

func threadExited(int64) bool { return false }

type watch struct{}

func startWatch(int64, func()) *watch { return nil }

func (*watch) word() *atomic.Uint32 { return nil }

func (*watch) stop() {}
