// Package timing records nested spans with wall time and CPU time.
//
//	func commit() {
//		defer timing.Begin("commit").End()
//		...
//	}
//
// With TIMING_TRACE=trace.bin in its environment, such a program records to that
// file. Without it, Begin is an inlined check. A span costs little more than two
// reads of the processor's counter, and allocates nothing.
//
// All the ways to record feed one tree:
//
//   - [Begin]: any goroutine, nested under whatever it has open.
//   - [Recorder.Track]: one goroutine, pinned to its thread, which adds CPU time.
//   - [Start]: nested by context, across goroutines.
//   - [Time]: flat.
//
// Every method may be called from any goroutine, and misuse never panics: a
// second End does nothing, ending an outer span ends the inner ones, and what is
// recorded after Close is ignored. A nil [*Recorder], a nil [*Track] and a zero
// [Span] record nothing.
//
// In a program that "timingview run" builds, every span has its goroutine's CPU time
// and allocations, also where these pages say wall-only.
package timing
