package arch

import (
	"runtime"

	"github.com/timingview/timingview/timing/internal/hook"
)

// A Goroutine identifies one goroutine for the life of the process.
type Goroutine struct {
	ID     uint64
	record Caller
}

// Key returns a number that no other live goroutine has. Where it can, it is one
// that later goroutines get again, so that a table of them stays small.
func (g Goroutine) Key() uintptr {
	if key := g.record.Key(); key != 0 {
		return key
	}
	return uintptr(g.ID)
}

// printedID reads the caller's id from "goroutine 17 [running]:".
func printedID() (id uint64) {
	if hook.On {
		return hook.Self().ID()
	}
	var buf [32]byte
	runtime.Stack(buf[:], false)
	for _, c := range buf[len("goroutine "):] {
		if c < '0' || c > '9' {
			break
		}
		id = id*10 + uint64(c-'0')
	}
	return id
}
