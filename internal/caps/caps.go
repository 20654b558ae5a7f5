// Package caps has the limits on what is recorded, which recorders and readers share.
package caps

// A span past MaxPaths, MaxNameBytes or MaxDepth is counted under the name
// labels.Overflow. A name longer than MaxName is cut and given a checksum, so that
// two long names stay apart.
const (
	MaxPaths     = 1_000_000
	MaxNameBytes = 64 << 20
	MaxDepth     = 10_000
	MaxName      = 32 << 10
)

// These are in bytes. A longer key or text is cut, and attributes that would take a
// span past MaxAttrBytes are left out. The span is then flagged labels.Clipped.
const (
	MaxAttrKey   = 255
	MaxAttrText  = 4096
	MaxAttrBytes = 8192
)
