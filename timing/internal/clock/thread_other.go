//go:build !linux

package clock

func kernelTrustsTSC() bool { return false }

func threadID() int64 { return 0 }

func threadCPU(int64) (int64, bool) { return 0, false }

func threadExited(int64) bool { return false }
