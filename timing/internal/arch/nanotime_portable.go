//go:build purego

package arch

import "time"

var processStart = time.Now()

// Nanotime returns the monotonic clock. In a bubble of testing/synctest it reads
// as before the program began, and a track's time then stands still.
func Nanotime() int64 { return int64(time.Since(processStart)) }
