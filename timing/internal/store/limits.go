package store

import (
	"fmt"
	"os"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// The sizes of a file.
const (
	defaultCap   = 1 << 30
	minCap       = 2 << 20
	minWholeRing = 1 << 20 // that at the end of a full file may be smaller

	// A file leaves this much of its disk free, or half of what was free at its start.
	maxReserve = 1 << 30
	// The ring at the end of a full file is this large if there is room. It is larger
	// if it must be, to have tailBytesPerPath for the paths so far.
	usualTail        = 64 << 20
	tailBytesPerPath = 1 << 10
)

// Limits bound a file. Either may be nil.
type Limits struct {
	Ring *int64 // the file has this size from the start
	Cap  *int64 // it grows no further than this
}

// Check returns an error for a size that cannot be.
func (l Limits) Check() error {
	switch {
	case l.Ring != nil && (*l.Ring < minWholeRing || *l.Ring > wire.MaxRing):
		return fmt.Errorf("a ring of %d bytes: the size must be from 1 MiB to 4 GiB", max(*l.Ring, 0))
	case l.Cap != nil && *l.Cap < minCap:
		return fmt.Errorf("a cap of %d bytes: it must be 2 MiB or more", max(*l.Cap, 0))
	case l.Ring != nil && l.Cap != nil && *l.Ring > *l.Cap:
		return fmt.Errorf("a ring of %d bytes does not fit under a cap of %d", *l.Ring, *l.Cap)
	}
	return nil
}

// A quota is how large a growing file may get.
type quota struct {
	cap     int64
	reserve int64
	reached string // what the file will have reached, when it is that large
}

func newQuota(f *os.File, l Limits) quota {
	q := quota{cap: defaultCap}
	if l.Cap != nil {
		q.cap = *l.Cap
	}
	if free, ok := freeSpace(f); ok {
		q.reserve = min(free/2, maxReserve)
	}
	return q
}

// limit returns the size that f may reach, as things stand.
func (q *quota) limit(f *os.File, size int64) int64 {
	free, known := freeSpace(f)
	if forDisk := size + free - q.reserve; known && forDisk < q.cap {
		q.reached = "the room that it leaves free on its disk"
		return forDisk
	}
	q.reached = fmt.Sprintf("its cap of %d MiB", q.cap>>20)
	return q.cap
}

// note says that the limit was reached at some time of the recording.
func (q *quota) note(at time.Duration, butForTheNewest bool) labels.Note {
	text := fmt.Sprintf("the file reached %s: single spans are missing from %v on", q.reached, at.Round(time.Millisecond))
	if butForTheNewest {
		text += ", but for the newest"
	}
	return labels.Note{Kind: "capped", Text: text + "; the totals count them all"}
}

// tailSize returns the size of the ring that ends a file of a given limit.
func tailSize(limit int64, paths int) wire.Ring {
	return max(ringOf(min(max(usualTail, int64(paths)*tailBytesPerPath), limit/2)), wire.MinRing)
}

func ringOf(size int64) wire.Ring { return wire.Ring(size - size%wire.RingUnit) }
