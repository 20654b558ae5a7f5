// Package record is the machinery behind package timing.
//
// A span lives in one of two places. A stack holds the nested spans of a track or
// of one of its coroutines. A lane holds spans that may overlap, each in a slot.
// Both encode their events through a writer, into chunks of the recorder's store.
//
// Each call tries the direct path first: it carries the clock forward and stores
// one word. Whatever that cannot do falls to the general path, which does all.
//
// docs/architecture.md has the glossary, and the invariants that the code keeps.
package record
