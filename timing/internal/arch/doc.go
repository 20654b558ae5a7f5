// Package arch holds all of the recorder's assembly and unsafe code. Each
// function has a portable twin, which the build tag purego selects everywhere.
package arch
