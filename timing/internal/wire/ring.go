package wire

// A Ring is the size of a file that does not grow, and 0 for one that does. An
// eighth each goes to the header with the table of paths, and to two checkpoints
// that take turns. The rest is segments that are reused in order.
type Ring int64

// The shape of a ring.
const (
	MinRing      = 512 << 10
	MaxRing      = 4 << 30
	RingUnit     = 1 << 10 // the size is a multiple of it
	RingSegments = 16
)

// Valid reports whether a ring may have this size.
func (r Ring) Valid() bool { return r >= MinRing && r <= MaxRing && r%RingUnit == 0 }

// Eighth returns where the table ends, which is also the room of a checkpoint.
func (r Ring) Eighth() int64 { return int64(r) / 8 }

// SegmentSize returns the size of each segment.
func (r Ring) SegmentSize() int64 { return 5 * r.Eighth() / RingSegments }

// Checkpoint returns the offset of the checkpoint that precedes a segment.
func (r Ring) Checkpoint(segment int64) int64 { return (1 + segment%2) * r.Eighth() }

// Segment returns the offset of a segment, which are numbered without end.
func (r Ring) Segment(n int64) int64 { return 3*r.Eighth() + n%RingSegments*r.SegmentSize() }
