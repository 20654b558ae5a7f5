// Package arch holds the recorder's assembly, its unsafe code, and what it knows
// of Go's runtime. Each short cut has a portable twin, which the build tag purego
// selects everywhere.
package arch
