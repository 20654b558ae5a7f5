//go:build purego

package arch

import "time"

var processStart = time.Now()

// NanotimeIsRuntimes says that Nanotime counts from where the execution trace does.
const NanotimeIsRuntimes = false

// Nanotime returns the monotonic clock. In a bubble of testing/synctest it reads
// as before the program began, and a track's time then stands still.
func Nanotime() int64 { return int64(time.Since(processStart)) }
