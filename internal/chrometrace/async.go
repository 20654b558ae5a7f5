package chrometrace

import (
	"hash/maphash"
	"iter"
	"slices"
)

// Async events pair and nest by their id, whatever their thread. An id reaches across
// categories, since Rust's tracing-chrome puts each span's module there, and unless
// it is "local", across processes. But ids are often counters or addresses, so one
// that is seen to be in use twice is taken apart again.

// An asyncList holds all b and e events.
type asyncList struct {
	ids   []eventID
	about column[asyncEvent]

	seed    maphash.Seed
	numbers map[uint64]uint32 // of the groups, by a hash of their id
	groups  []asyncGroup
}

type asyncEvent struct {
	group uint32
	// thread stands for the event's process and category. It is an index into
	// Trace.threads.
	thread uint32
}

// An asyncGroup counts the events of one id.
type asyncGroup struct{ size, unended int32 }

func (b *builder) addAsync(id eventID, r *record) (*thread, error) {
	a, pid := &b.async, identity(r.pid, noPID)
	th := b.findThread(pid, ':', r.category)
	th.async, th.loose = true, true

	b.key = append(append(b.key[:0], r.scope...), ',')
	switch global, local := field(r.id2, "global"), field(r.id2, "local"); {
	case len(r.id)+len(global) > 0:
		b.key = append(append(b.key, r.id...), global...)
	case len(local) > 0:
		b.key = append(append(append(b.key, local...), ','), pid...)
	default:
		b.key = append(append(append(b.key, r.category...), ':'), pid...)
	}
	hash := maphash.Bytes(a.seed, b.key)
	number, known := a.numbers[hash]
	if !known {
		number = uint32(len(a.groups))
		a.numbers[hash], a.groups = number, append(a.groups, asyncGroup{})
	}
	a.ids = appendID(a.ids, id)
	a.about.set(id, asyncEvent{number, th.index})

	e, group := b.events.at(id), &a.groups[number]
	group.size++
	group.unended += e.kind.opens()
	if group.unended > maxDepth {
		return nil, b.tooDeep(e)
	}
	return th, nil
}

func (b *builder) threadOf(id eventID) *thread { return b.threads[b.async.about.get(id).thread] }

// arrangeAsync gives each outermost async span, with all under it, to its thread.
func (b *builder) arrangeAsync() error {
	for ids := range b.async.byGroup() {
		b.sortByStart(ids)
		parts := [][]eventID{ids}
		if b.eachProcessHasID(ids) {
			parts = split(ids, func(id eventID) string { return b.threadOf(id).pid })
		}
		for _, part := range parts {
			if err := b.arrangeID(part); err != nil {
				return err
			}
		}
	}
	b.async = asyncList{}
	return nil
}

func (b *builder) arrangeID(ids []eventID) error {
	ids, nested := b.pair(ids, max(b.last, b.lastAsync))
	parts := [][]eventID{ids}
	if !nested && b.categoriesCross(ids) {
		parts = split(ids, b.category)
	}
	for _, part := range parts {
		if !nested {
			b.nest(part)
		}
		if err := b.checkSpans(part); err != nil {
			return err
		}
		var th *thread
		for _, id := range part {
			if b.events.at(id).depth == 0 {
				th = b.threadOf(id)
			}
			th.events = appendID(th.events, id)
		}
	}
	return nil
}

// byGroup yields the events of each id, in order of first appearance.
func (a *asyncList) byGroup() iter.Seq[[]eventID] {
	a.numbers = nil
	next, sorted := make([]int32, len(a.groups)+1), make([]eventID, len(a.ids))
	for i, group := range a.groups {
		next[i+1] = next[i] + group.size
	}
	for _, id := range a.ids {
		place := &next[a.about.get(id).group]
		sorted[*place] = id
		*place++
	}
	return func(yield func([]eventID) bool) {
		for i, group := range a.groups {
			if !yield(sorted[next[i]-group.size : next[i]]) {
				return
			}
		}
	}
}

// eachProcessHasID reports whether processes use an id apart, as in the merged
// traces of one compiler: two begin the same label, and none ends another's span.
func (b *builder) eachProcessHasID(ids []eventID) bool {
	first := b.threadOf(ids[0]).pid
	if !slices.ContainsFunc(ids, func(id eventID) bool { return b.threadOf(id).pid != first }) {
		return false
	}
	unended, begunIn, repeated := map[string]int32{}, map[uint32]string{}, false
	for _, id := range ids {
		e, pid := b.events.at(id), b.threadOf(id).pid
		unended[pid] += e.kind.opens()
		if unended[pid] < 0 {
			return false
		}
		if e.kind == begin {
			other, seen := begunIn[e.label]
			repeated = repeated || seen && other != pid
			begunIn[e.label] = pid
		}
	}
	return repeated
}

func (b *builder) category(id eventID) string { return b.labels[b.events.at(id).label].category }

// categoriesCross reports whether, of spans in order of start, one outlasts an
// outermost span of another category that it began in. They are then not one tree.
func (b *builder) categoriesCross(ids []eventID) bool {
	unit, root := b.roundingUnit(ids), ids[0]
	for _, id := range ids[1:] {
		e, outer := b.events.at(id), b.events.at(root)
		if e.end <= outer.end {
			continue
		}
		before, shared, after := e.start-outer.start, outer.end-e.start, e.end-outer.end
		if min(before, shared, after) > shorterOf(e, outer).slack(unit) && b.category(id) != b.category(root) {
			return true
		}
		root = id
	}
	return false
}

// split sorts ids into lists by a key, and keeps their order.
func split(ids []eventID, key func(eventID) string) (parts [][]eventID) {
	places := map[string]int{}
	for _, id := range ids {
		place, known := places[key(id)]
		if !known {
			place = len(parts)
			places[key(id)], parts = place, append(parts, nil)
		}
		parts[place] = append(parts[place], id)
	}
	return parts
}

// renameAsync gives async spans a name of their own if spans on threads have theirs
// too. In one row, the two would be summed, and the threads' CPU time be unknown.
func (b *builder) renameAsync() {
	if b.exported || !slices.ContainsFunc(b.threads, func(th *thread) bool { return th.async }) {
		return
	}
	seen, onThreads := make([]bool, len(b.labels)), map[string]bool{}
	for _, th := range b.threads {
		if th.async {
			continue
		}
		for _, id := range th.events {
			if e := b.events.at(id); e.kind != mark && !seen[e.label] {
				seen[e.label], onThreads[b.name(e.label)] = true, true
			}
		}
	}
	renamed := make([]uint32, len(b.labels))
	for old, l := range b.labels {
		renamed[old] = uint32(old)
		if name := b.name(uint32(old)); onThreads[name] {
			renamed[old] = uint32(len(b.labels))
			b.labels = append(b.labels, label{name + asyncSuffix, l.category})
		}
	}
	for _, th := range b.threads {
		if th.async {
			for _, id := range th.events {
				e := b.events.at(id)
				e.label = renamed[e.label]
			}
		}
	}
}

const asyncSuffix = " (async)"
