//go:build !(amd64 || arm64) || purego

package arch

import (
	"math/rand/v2"
	"runtime"
)

// A Caller is empty, since this build cannot reach the runtime's records.
type Caller struct{}

// Self returns an empty Caller.
func Self() Caller { return Caller{} }

// Key returns 0.
func (Caller) Key() uintptr { return 0 }

// ID returns 0.
func (Caller) ID() uint64 { return 0 }

// CheapIDs reports false.
func CheapIDs() bool { return false }

// Current returns the calling goroutine. It takes a microsecond or more.
func Current() Goroutine { return Goroutine{ID: printedID()} }

// Exited reports false: this build cannot tell.
func (Goroutine) Exited() bool { return false }

var shards = uint(runtime.GOMAXPROCS(0))

// Shard returns a small number that goroutines running at once seldom share.
func Shard() uint { return rand.UintN(shards) }
