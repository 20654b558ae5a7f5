package wrap

import "fmt"

// A Result says what was wrapped in a package. The zero value is nothing.
type Result struct {
	Functions  int
	benchmarks bool
}

// Declarations returns the imports and declarations that the wrapped functions need,
// for a new file of their package. The recorder's package at path target has the
// functions that they name, and types that are laid out as these are.
func (r Result) Declarations(target string) string {
	switch {
	case r.Functions == 0:
		return ""
	case r.benchmarks:
		return fmt.Sprintf(`import "testing"`+forFunctions+forBenchmarks, r.Functions, target)
	}
	return fmt.Sprintf(forFunctions, r.Functions, target)
}

const forFunctions = `
import _timingviewUnsafe "unsafe"

type _timingviewFunc struct {
	off   bool
	state _timingviewUnsafe.Pointer
}

var _timingviewFuncs [%[1]d]_timingviewFunc

type _timingviewCall struct {
	function, handle _timingviewUnsafe.Pointer
	id               uint64
	index, beginCost int32
	begun            int64
}

//go:linkname _timingviewEnter %[2]s.EnterFunction
func _timingviewEnter(f *_timingviewFunc, label string, keep uintptr) _timingviewCall

//go:linkname _timingviewExit %[2]s.ExitFunction
func _timingviewExit(_timingviewCall)
`

const forBenchmarks = `
//go:linkname _timingviewEnterNamed %[2]s.EnterBenchmark
func _timingviewEnterNamed(label, benchmark string) _timingviewCall

func _timingviewEnterB(label string, b *testing.B) _timingviewCall {
	if b == nil {
		return _timingviewEnterNamed(label, "")
	}
	return _timingviewEnterNamed(label, b.Name())
}

//go:linkname _timingviewExitN %[2]s.ExitBenchmark
func _timingviewExitN(call _timingviewCall, iterations int)

func _timingviewExitB(call _timingviewCall, b *testing.B) {
	if b == nil {
		_timingviewExit(call)
	} else {
		_timingviewExitN(call, b.N)
	}
}

func _timingviewCount(iterations *int, more bool) bool {
	if more {
		*iterations++
	}
	return more
}

func _timingviewExitPB(call _timingviewCall, iterations *int) { _timingviewExitN(call, *iterations) }
`
