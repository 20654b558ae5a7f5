// Package gotrace reads Go execution traces, as runtime/trace and
// "go test -trace" write them. [Open] turns one into spans; [Join] adds what
// one says to the spans of a recording made at the same time.
//
// Both split a span's wall time by what its goroutine was doing:
//
//   - Running, Runnable, Blocked and Syscall add up to wall time. Running is the
//     scheduler's figure: it includes time in which the kernel had taken the
//     thread off its CPU. An execution trace holds no CPU time.
//   - Blocked is split by reason. A wait in the recorder's own code has the reason
//     BlockedRecorder, whatever it waited on.
//   - GCAssist is the time in mark assists, whether working or waiting.
//   - GCPause is the time in which a stop-the-world pause held the goroutine
//     back: it was runnable, or was itself stopping the world. A pause costs
//     nothing to a goroutine that is blocked throughout.
//
// Both also give the collector a tree of its own: a "GC cycle" span for each
// collection, with its mark phase, pauses, assists and sweeps below it.
package gotrace
