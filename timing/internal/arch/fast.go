//go:build (amd64 || arm64) && !purego

package arch

import (
	"runtime/debug"
	"sync"
	"unsafe"
)

// HasG reports whether G tells goroutines apart.
const HasG = true

func getg() unsafe.Pointer

// G returns a value that no other live goroutine has.
func G() uintptr { return uintptr(getg()) }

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

// A Goroutine identifies one goroutine for the life of the process.
type Goroutine struct {
	ID uint64
	g  unsafe.Pointer
}

// Current returns the calling goroutine.
func Current() Goroutine {
	word := idWord()
	if word < 0 {
		return Goroutine{ID: printedID()}
	}
	g := getg()
	return Goroutine{load(g, word), g}
}

// Exited reports whether g is known to have exited. The runtime never frees a
// goroutine's record, but gives it to a new goroutine with a new id.
func (g Goroutine) Exited() bool { return g.g != nil && load(g.g, idWord()) != g.ID }

// gWords is a part of the runtime's record that every release has exceeded.
const gWords = 32

//go:norace
func load(g unsafe.Pointer, word int) uint64 { return (*[gWords]uint64)(g)[word] }

// idWord finds where the runtime keeps a goroutine's id: the one word that
// equals the printed id on this goroutine and on a new one. It is -1 if there
// is no such word.
var idWord = sync.OnceValue(func() int {
	matches := func() (set uint32) {
		id := printedID()
		for word := range gWords {
			if load(getg(), word) == id {
				set |= 1 << word
			}
		}
		return set
	}
	other := make(chan uint32, 1)
	go func() { other <- matches() }()
	set := matches() & <-other
	for word := range gWords {
		if set == 1<<word {
			return word
		}
	}
	return -1
})

// FaultFlag returns the caller's own setting of [debug.SetPanicOnFault], or nil
// if it cannot be found. Two calls of that function cost a tenth of a span.
func FaultFlag() *bool {
	if faultByte < 0 {
		return nil
	}
	return (*bool)(unsafe.Add(getg(), faultByte))
}

// faultByte is the offset of the one byte that follows the setting, or -1.
var faultByte = findFaultByte()

//go:norace
func findFaultByte() int {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(false))
	var follows [8 * gWords]int
	const toggles = 4
	for toggle := range toggles {
		debug.SetPanicOnFault(toggle%2 == 1)
		for i, b := range (*[len(follows)]byte)(getg()) {
			if int(b) == toggle%2 {
				follows[i]++
			}
		}
	}
	found := -1
	for i, n := range follows {
		if n == toggles && found >= 0 {
			return -1
		} else if n == toggles {
			found = i
		}
	}
	return found
}
