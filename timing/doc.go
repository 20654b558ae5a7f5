// Package timing records nested spans with wall time and per-thread CPU time.
//
//	rec := timing.New()
//	t := rec.Track("vm")
//	defer t.Close()
//
//	s := t.Begin("gc")
//	collect()
//	s.End()
//
//	pretty.Dump(os.Stdout, rec.Snapshot())
//
// A span costs little more than two reads of the processor's counter, and
// allocates nothing. A nil [*Recorder], a nil [*Track] and a zero [Span] are
// "off": every method works on them, and costs an inlined check.
//
// There are four ways to record, and all feed one tree:
//
//   - [Recorder.Track]: one goroutine, pinned to its thread; CPU and wall time.
//   - [Recorder.WallTrack]: one goroutine at a time, not pinned; wall time.
//   - [Start]: any goroutine, nested by context; wall time.
//   - [Time]: any goroutine, flat, with no set-up; wall time.
//
// Every method may be called from any goroutine, and misuse never panics: a
// second End does nothing, ending an outer span ends the inner ones, and what
// is recorded after Close is ignored.
package timing
