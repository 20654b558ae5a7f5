//go:build !linux && !darwin && !freebsd

package tracefile

import "io"

func locked(io.ReaderAt) bool { return false }
