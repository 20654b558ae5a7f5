package arch

import (
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// Linked reports, for each prefix, whether the program may hold a function whose
// name starts with it. The linker leaves out what a program cannot reach, so false
// says what it can never do.
//
// A package's code lies in one piece. Linked searches it backwards, from last, an
// address in its last function, until it has left the package behind. If it has
// not met every landmark by then, the layout is not as expected, and all is true.
func Linked(last uintptr, pkg string, landmarks []string, prefixes ...string) []bool {
	// Generic code, and functions that go by another package's name, lie in between.
	const maxStrangers = 100
	wanted := slices.Concat(prefixes, landmarks)
	found := make([]bool, len(wanted))
	strangers := 0
	for name := range functionsDownFrom(last) {
		if strangers == maxStrangers {
			break
		}
		strangers++
		if strings.HasPrefix(name, pkg) {
			strangers = 0
		}
		for i, prefix := range wanted {
			found[i] = found[i] || strings.HasPrefix(name, prefix)
		}
	}
	if slices.Contains(found[len(prefixes):], false) {
		return slices.Repeat([]bool{true}, len(prefixes))
	}
	return found[:len(prefixes)]
}

// functionsDownFrom yields the name and entry of the function at an address, and of each
// one before it in the program.
func functionsDownFrom(pc uintptr) iter.Seq2[string, uintptr] {
	return func(yield func(string, uintptr) bool) {
		for f := runtime.FuncForPC(pc); f != nil; f = runtime.FuncForPC(f.Entry() - 1) {
			// At any address but its entry, the name may be that of an inlined function.
			if !yield(runtime.FuncForPC(f.Entry()).Name(), f.Entry()) {
				return
			}
		}
	}
}

var runtimeHas = sync.OnceValues(func() (coroutines, bubbles bool) {
	// Every goroutine's stack ends in runtime.goexit, which is among the runtime's
	// last functions.
	goexit := make(chan uintptr, 1)
	go func() {
		var pcs [8]uintptr
		goexit <- pcs[runtime.Callers(0, pcs[:])-1]
	}()
	has := Linked(<-goexit, "runtime.", []string{"runtime.chanrecv", "runtime.gopark"},
		"runtime.coro", "internal/synctest.Run")
	return has[0], has[1]
})

// MayUseIterPull reports false if the program cannot call [iter.Pull].
func MayUseIterPull() bool {
	coroutines, _ := runtimeHas()
	return coroutines
}

// MayUseBubbles reports false if the program cannot use package testing/synctest.
func MayUseBubbles() bool {
	_, bubbles := runtimeHas()
	return bubbles
}

// InBubble reports whether the caller is in a bubble of testing/synctest, where
// package time is fake. Only there does time.Now have no monotonic reading.
func InBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading
}
