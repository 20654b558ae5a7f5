//go:build !(amd64 || arm64) || purego

package arch

import (
	"math/rand/v2"
	"runtime"
)

// HasG reports whether G tells goroutines apart.
const HasG = false

// G returns 0.
func G() uintptr { return 0 }

var shards = uint(runtime.GOMAXPROCS(0))

// Shard returns a small number that goroutines running at once seldom share.
func Shard() uint { return rand.UintN(shards) }

// A Goroutine identifies one goroutine for the life of the process.
type Goroutine struct{ ID uint64 }

// Current returns the calling goroutine.
func Current() Goroutine { return Goroutine{printedID()} }

// Exited reports whether g is known to have exited.
func (Goroutine) Exited() bool { return false }

// FaultFlag returns nil.
func FaultFlag() *bool { return nil }
