// Package query narrows, reshapes and joins traces. Everything here takes a
// [labels.Source] and gives one, so that the same filter serves the tree, the
// flat view and every export.
//
// Nothing holds a trace in memory. What cannot be decided in one reading is
// learnt from a further one, and memory follows the paths, the open spans and
// the spans whose children arrive on another track.
package query
