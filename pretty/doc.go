// Package pretty prints trees and traces as text: the "name cpu/wall" dump,
// aligned tables, and the units they share.
//
// Names come from the traced program, so every function here passes them
// through [Text]. A value that is unknown prints as "-", never as zero.
package pretty
