// Package timingview holds the recorder's sources, which "timingview run" compiles
// into programs that do not import them. To record spans, import package timing.
package timingview

import "embed"

// Sources has package timing and what it imports from this module, by their paths
// in it. It is here because a package can embed only what is below its folder.
//
//go:embed labels/*.go internal/caps/*.go internal/events/*.go internal/notes/*.go
//go:embed timing/*.go timing/tree/*.go timing/internal/*/*.go timing/internal/*/*.s
var Sources embed.FS
