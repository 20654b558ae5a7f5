//go:build !purego

package arch

import _ "unsafe" // for go:linkname

// NanotimeIsRuntimes says that Nanotime counts from where the execution trace does.
const NanotimeIsRuntimes = true

// Nanotime returns the runtime's monotonic clock. Unlike package time, it is the
// real one in a bubble of testing/synctest too.
//
//go:linkname Nanotime runtime.nanotime
func Nanotime() int64
