package chrometrace

import (
	"cmp"
	"fmt"
	"slices"
)

// arrange turns the events of one thread into whole spans and marks. In the result
// each follows the spans that enclose it, and has its depth. last is when spans end
// that nothing closes.
func (b *builder) arrange(ids []eventID, last int64) ([]eventID, error) {
	b.sortByStart(ids)
	ids, nested := b.pair(ids, last)
	if !nested {
		b.nest(ids)
	}
	return ids, b.checkSpans(ids)
}

func (b *builder) checkSpans(ids []eventID) error {
	for _, id := range ids {
		e := b.events.at(id)
		if e.depth == maxDepth && e.kind != mark {
			return b.tooDeep(e)
		}
		if b.cpu.get(id).or(0) < 0 {
			b.cpu.set(id, optional{})
			b.note(noteNegativeCPU, b.name(e.label), 1)
		}
	}
	return nil
}

func (b *builder) tooDeep(e *event) error {
	return fmt.Errorf("spans are nested more than %d deep, at %.80q", maxDepth, b.name(e.label))
}

// watchDepth refuses a thread that has passed maxDepth with its latest event, so that
// the rest of the file is never read. Depth is known only once events are in order.
// So a cheap sign comes first, and then a trial on a copy. Both are due only when
// some count has doubled, which keeps their cost in step with the file's size.
func (b *builder) watchDepth(th *thread, latest *event) error {
	switch n := len(th.events); {
	case th.unended > max(maxDepth, 2*th.unendedAtTrial):
		th.unendedAtTrial = th.unended
	case n > maxDepth && n == cap(th.events) && b.countTouching(th.events, latest) > maxDepth:
	default:
		return nil
	}
	trial := newBuilder(Options{})
	trial.labels = b.labels
	copies := make([]eventID, len(th.events))
	for i, id := range th.events {
		copies[i] = trial.events.add(*b.events.at(id))
	}
	_, err := trial.arrange(copies, b.last)
	return err
}

func (b *builder) countTouching(ids []eventID, span *event) (n int) {
	for _, id := range ids {
		if e := b.events.at(id); e.kind == complete && e.start <= span.end && span.start <= e.end {
			n++
		}
	}
	return n
}

// sortByStart is a stable merge sort. A thread's events are nearly in order, so
// most merges touch little; the library's stable sort would be as quick on
// those, but several times slower on a shuffled file.
func (b *builder) sortByStart(ids []eventID) {
	if len(ids) < 2 {
		return
	}
	middle := len(ids) / 2
	b.sortByStart(ids[:middle])
	b.sortByStart(ids[middle:])
	start := func(id eventID) int64 { return b.events.at(id).start }
	out := middle
	for first := start(ids[middle]); out > 0 && start(ids[out-1]) > first; {
		out--
	}
	b.merging = append(b.merging[:0], ids[out:middle]...)
	for left, right := b.merging, ids[middle:]; len(left) > 0; out++ {
		if len(right) > 0 && start(right[0]) < start(left[0]) {
			ids[out], right = right[0], right[1:]
		} else {
			ids[out], left = left[0], left[1:]
		}
	}
}

// sortTies puts the outer first among events that start together. It is stable,
// so the file's order has the last word.
func (b *builder) sortTies(ids []eventID) {
	outerFirst := func(x, y eventID) int {
		ex, ey := b.events.at(x), b.events.at(y)
		return cmp.Or(cmp.Compare(ey.end, ex.end), cmp.Compare(ex.kind.rank(), ey.kind.rank()))
	}
	for len(ids) > 0 {
		n, start := 1, b.events.at(ids[0]).start
		for n < len(ids) && b.events.at(ids[n]).start == start {
			n++
		}
		if n > 1 {
			slices.SortStableFunc(ids[:n], outerFirst)
		}
		ids = ids[n:]
	}
}

func (k kind) rank() kind {
	if k == unclosed {
		return begin
	}
	return k
}
