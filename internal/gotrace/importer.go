package gotrace

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// maxLogNames bounds the names of marks. Messages are often all different.
const maxLogNames = 1000

// maxMisnested is how many regions the end of an outer one may end with it.
const maxMisnested = 100

var (
	noteManyLogs = notes.Define("many-logs", "log passed the cap on names, and counts as "+labels.Overflow,
		"logs passed the cap on names, and count as "+labels.Overflow)
	noteBeganEarlier = notes.Define("began-earlier", "span began before the execution trace, and was left out",
		"spans began before the execution trace, and were left out")
	noteStrayEnd = notes.Define("stray-end", "end of a region that was not open was left out",
		"ends of regions that were not open were left out")
)

// An importer turns regions, tasks and logs into spans and marks.
type importer struct {
	*collector
	scheduler *scheduler
	tasks     map[uint64]*task
	taskTrack *labels.Track
	// stays reports whether a task ends on the goroutine that begins it.
	stays    func(task uint64) bool
	logNames map[string]bool
	mark     labels.Mark
	spare    events.Spares[regions] // of goroutines that have exited
}

// regions is what an importer keeps for a goroutine that has begun one, or written a log.
type regions struct {
	stack   events.Stack
	open    []region // beside stack.Spans
	task    *task    // the parent of the outermost open one
	pastCap int      // open ones inside one that counts as labels.Overflow
}

type region struct {
	name string
	span *span
}

// A task may have many children open at once, on any goroutines.
type task struct {
	stack    events.Stack // holds the task's span until it ends
	parent   *task
	children events.Cover
	span     *span // nil unless it takes waits and samples
}

func newImporter(e *emitter, stays func(task uint64) bool) *importer {
	im := &importer{
		collector: newCollector(e),
		tasks:     map[uint64]*task{},
		taskTrack: e.newTrack("tasks", true),
		stays:     stays,
		logNames:  map[string]bool{},
	}
	im.scheduler = newScheduler(e.sink, e.paths, im)
	return im
}

func (im *importer) regionsOf(g *goroutine) *regions {
	if g.regions != nil {
		return g.regions
	}
	g.regions = im.spare.Take()
	g.regions.stack.Track = im.newTrack("goroutine "+strconv.FormatUint(g.id, 10), false)
	return g.regions
}

func (im *importer) exit(g *goroutine) { im.drop(g, labels.Forced) }

func (im *importer) interrupt() { im.collector.finish(im.scheduler.now) }

// drop ends a goroutine's open regions.
func (im *importer) drop(g *goroutine, flags labels.Flags) {
	if r := g.regions; r != nil {
		for len(r.open) > 0 {
			im.endInnermost(r, flags)
		}
		g.regions, r.task, r.pastCap = nil, nil, 0
		im.spare.Put(r)
	}
}

func (im *importer) beginRegion(g *goroutine, task uint64, name string) {
	r := im.regionsOf(g)
	var sp *labels.Span
	var parent *span
	if outer := r.stack.Top(); outer != nil {
		sp, parent = im.push(&r.stack, outer.Path, name, im.scheduler.now), r.open[len(r.open)-1].span
	} else {
		r.task = im.tasks[task]
		sp, parent = im.pushUnder(r.task, &r.stack, name)
	}
	sp.Goroutine = g.id
	r.open = append(r.open, region{name, im.scheduler.begin(sp, g, parent)})
	im.sink.Begin(sp)
	if sp.Flags&labels.Within != 0 {
		// Its time is already in that node, so it adds only to the count.
		im.endInnermost(r, 0)
		r.pastCap++
	}
}

func (im *importer) endRegion(g *goroutine, name string) {
	r := im.regionsOf(g)
	switch {
	case r.pastCap > 0:
		r.pastCap--
		return
	case len(r.open) == 0:
		noteBeganEarlier.Send(im.sink, name, 1)
		return
	}
	for depth := len(r.open) - 1; depth >= max(len(r.open)-maxMisnested, 0); depth-- {
		if r.open[depth].name == name {
			for len(r.open) > depth+1 {
				im.endInnermost(r, labels.Forced)
			}
			im.endInnermost(r, 0)
			return
		}
	}
	noteStrayEnd.Send(im.sink, name, 1)
}

func (im *importer) endInnermost(r *regions, flags labels.Flags) {
	depth := len(r.open) - 1
	open := r.open[depth].span
	r.open = r.open[:depth]
	if depth == 0 {
		r.task.childEnded(im.scheduler.now)
	}
	sp := pop(&r.stack, im.scheduler.now, flags)
	sp.Values = im.scheduler.end(open, sp)
	im.sink.End(sp)
}

// pushUnder opens the outermost span of s as a child of t, which may be nil.
func (im *importer) pushUnder(t *task, s *events.Stack, name string) (sp *labels.Span, parent *span) {
	now := im.scheduler.now
	if t == nil {
		s.Parent, s.Root = 0, 0
		return im.push(s, labels.Root, name, now), nil
	}
	t.children.Begin(now)
	above := t.stack.Top()
	s.Parent, s.Root = above.ID, above.Root
	sp = im.push(s, above.Path, name, now)
	sp.Flags &^= labels.Concurrent // its time is taken off the task's self time
	return sp, t.span
}

// childEnded does nothing if t is nil.
func (t *task) childEnded(now int64) {
	if t != nil {
		t.children.End(now)
	}
}

func (im *importer) beginTask(g *goroutine, id, parentID uint64, name string) {
	im.finishTask(id, labels.Forced)
	t := &task{stack: events.Stack{Track: im.taskTrack}, parent: im.tasks[parentID]}
	im.tasks[id] = t
	sp, parent := im.pushUnder(t.parent, &t.stack, name)
	if im.scheduler.wantsCode {
		if !im.stays(id) {
			g = nil
		}
		t.span = im.scheduler.begin(sp, g, parent)
	}
	im.sink.Begin(sp)
}

func (im *importer) endTask(_ *goroutine, id uint64) { im.finishTask(id, 0) }

// finishTask ignores a task that is not open: a program may end one twice, and the
// trace does not name one that began before it.
func (im *importer) finishTask(id uint64, flags labels.Flags) {
	t, now := im.tasks[id], im.scheduler.now
	if t == nil {
		return
	}
	delete(im.tasks, id)
	t.stack.Top().Self += t.children.Until(now)
	t.parent.childEnded(now)
	t.parent = nil
	sp := pop(&t.stack, now, flags)
	if t.span != nil {
		im.scheduler.end(t.span, sp)
	}
	im.sink.End(sp)
}

func (im *importer) log(g *goroutine, category, message string) {
	name := cmp.Or(category, message)
	switch {
	case im.logNames[name]:
	case len(im.logNames) < maxLogNames:
		im.logNames[name] = true
	default:
		name = labels.Overflow
		noteManyLogs.Send(im.sink, "", 1)
	}
	im.mark.Name = name
	stack := &im.regionsOf(g).stack
	e := labels.Event{Track: stack.Track, Time: im.scheduler.now, Detail: &im.mark}
	if sp := stack.Top(); sp != nil {
		e.Span = sp.ID
	}
	im.sink.Event(e)
}

// finish ends what is still open where the trace ends.
func (im *importer) finish() {
	goroutines := im.scheduler.goroutines
	for _, id := range slices.Sorted(maps.Keys(goroutines)) {
		im.drop(goroutines[id], labels.Open)
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(im.tasks))) {
		im.finishTask(id, labels.Open)
	}
}
