// Package labels describes what is recorded: paths of names, spans, marks and
// attributes, and the stream of events that carries them from a [Source] (a
// recorder, a trace.bin, another tool's trace) to a [Sink] (the durations
// tree, an export).
//
// Every source keeps these rules, and every sink may rely on them:
//
//  1. Each span is announced once by Begin and later once by End, open spans
//     included. Without this, sinks that keep a stack would leak or mispair.
//  2. Events are ordered within a track only. A child on another track may
//     arrive before its parent begins or after it ends, so a sink that needs
//     both replays the source twice.
//  3. Order, not time, decides nesting. Spans with equal timestamps would
//     otherwise be ambiguous.
//  4. A span carries its whole path and its own self time, so summing spans
//     needs no state but the sums.
//  5. Replaying a source again gives the same events with the same ids.
//  6. An [Event] keeps its ids and its time in its own fields, and none in its
//     Detail. A filter can so translate an event of a kind that it never heard of.
//
// Times are nanoseconds; instants count from [Info.Start].
package labels
