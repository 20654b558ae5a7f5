package record

import (
	"slices"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/timing/internal/wire"
)

// A lane gives up the spans that the program has forgotten and, when it is full, old ones.

// sweep implements part. It gives up the spans that the program has forgotten,
// a batch at a time so that no other span waits long.
func (ln *lane) sweep() {
	const batch = 256
	from := 0
	for ln.sweepSlots(from, from+batch) {
		from += batch
	}
	ln.mu.Lock()
	defer ln.mu.Unlock()
	if ln.set == nil && ln.chunks > 0 && len(ln.slots) == len(ln.free) && !ln.handlesHeld() {
		ln.close()
	}
	ln.shrink()
	ln.rec.sweepIfOver(len(ln.slots))
}

// handlesHeld reports whether the program may still begin a child in the lane.
func (ln *lane) handlesHeld() (held bool) {
	for i := range ln.slots {
		held = !ln.slots[i].handle.forgotten() || held
	}
	return held
}

// sweepSlots reports whether there are more.
func (ln *lane) sweepSlots(from, to int) bool {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	for i := from; i < min(to, len(ln.slots)); {
		switch count := ln.forgottenFrom(i); {
		case count == 0:
			i++
		case ln.reserve(2*eventRoom*count + givenUpRoom):
			ln.giveUp(i, count, kindForgotten)
		}
	}
	return to < len(ln.slots)
}

// forgottenFrom counts the forgotten spans of one label in the slots from first on. A
// few share a note, which takes twenty times the room of a span's end.
func (ln *lane) forgottenFrom(first int) (count int) {
	const most = 12
	for i := first; i < min(first+most, len(ln.slots)); i++ {
		s := &ln.slots[i]
		if s.id == 0 || s.label != ln.slots[first].label || !s.handle.forgotten() {
			break
		}
		count++
	}
	return count
}

// shrink frees the room of a past crowd of spans, and has the lowest slots used
// first, so that it can.
func (ln *lane) shrink() {
	if len(ln.free) < sweepThreshold || len(ln.free) < len(ln.slots)/2 {
		return
	}
	used := len(ln.slots)
	for used > 0 && ln.slots[used-1].id == 0 {
		used--
	}
	ln.slots = append(make([]slot, 0, used+firstSlots), ln.slots[:used]...)
	ln.usages = slices.Clone(ln.usages[:min(used, len(ln.usages))])
	ln.free = make([]int32, 0, firstSlots)
	for i, s := range slices.Backward(ln.slots) {
		if s.id == 0 {
			ln.free = append(ln.free, int32(i))
		}
	}
}

func (ln *lane) evictionRoom() int {
	if len(ln.free) == 0 && len(ln.slots) == wire.MaxSlots {
		return givenUpRoom
	}
	return 0
}

// evict gives up one span. It looks at a few, and takes the oldest of those whose
// label most of them have, since that is the one that the program leaks.
func (ln *lane) evict() {
	const sample = 16
	ln.evictAt = (ln.evictAt + sample) % (len(ln.slots) - sample)
	candidates := ln.slots[ln.evictAt:][:sample]
	victim, most := 0, 0
	for i := range candidates {
		same := 0
		for j := range candidates {
			if candidates[j].label == candidates[i].label {
				same++
			}
		}
		if same > most || same == most && candidates[i].id < candidates[victim].id {
			victim, most = i, same
		}
	}
	ln.giveUp(ln.evictAt+victim, 1, kindEvicted)
}

// giveUp ends some spans of one label that their program has not, as ones that are
// still open. It needs room.
func (ln *lane) giveUp(first, count int, why notes.Kind) {
	ln.writeNote(why.Note(ln.slots[first].label.name, int64(count)))
	now := ln.now()
	for i := range count {
		ln.endAt(now, first+i, forgotten, nil)
	}
}
