//go:build (amd64 || arm64) && !purego

package arch

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Caller is the runtime's record of a goroutine. The runtime never frees one,
// but gives it to a new goroutine with a new id.
type Caller struct{ g unsafe.Pointer }

func getg() unsafe.Pointer

// Self returns the calling goroutine's record.
func Self() Caller { return Caller{getg()} }

// Key returns the record's address.
func (c Caller) Key() uintptr { return uintptr(c.g) }

// ID returns the goroutine's id. It is right only if CheapIDs has reported true.
//
//go:norace
//go:nocheckptr
func (c Caller) ID() uint64 { return *(*uint64)(unsafe.Add(c.g, idOffset)) }

// recordWords is a part of the runtime's record that every release has exceeded.
const recordWords = 32

var idOffset uintptr

var foundIDs atomic.Bool

// CheapIDs reports whether [Caller.ID] works. It is small enough to be inlined.
func CheapIDs() bool { return foundIDs.Load() || findIDs() }

// findIDs finds where the runtime keeps a goroutine's id: in the one word that equals
// the printed id on this goroutine and on a new one.
var findIDs = sync.OnceValue(func() bool {
	other := make(chan uint32, 1)
	go func() { other <- wordsThatHoldID() }()
	words := wordsThatHoldID() & <-other
	for word := range uintptr(recordWords) {
		if words == 1<<word {
			idOffset = 8 * word
			foundIDs.Store(true)
			return true
		}
	}
	return false
})

//go:norace
func wordsThatHoldID() (words uint32) {
	id := printedID()
	for word, value := range (*[recordWords]uint64)(getg()) {
		if value == id {
			words |= 1 << word
		}
	}
	return words
}

// Current returns the calling goroutine.
func Current() Goroutine {
	if !CheapIDs() {
		return Goroutine{ID: printedID()}
	}
	self := Self()
	return Goroutine{self.ID(), self}
}

// Exited reports whether g is known to have exited.
func (g Goroutine) Exited() bool { return g.record.g != nil && g.record.ID() != g.ID }

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// Shard returns a small number that goroutines running at once seldom share.
func Shard() uint {
	p := procPin()
	procUnpin()
	return uint(p)
}
