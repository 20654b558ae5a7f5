package gotrace

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/exp/trace"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// maxLogNames bounds the names of marks. Messages are often all different.
const maxLogNames = 1000

var noteManyLogs = notes.Define("many-logs", "log passed the cap on names, and counts as "+labels.Overflow,
	"logs passed the cap on names, and count as "+labels.Overflow)

// An importer turns regions, tasks and logs into spans and marks.
type importer struct {
	*collector
	scheduler  *scheduler
	goroutines map[trace.GoID]*goroutine
	tasks      map[trace.TaskID]*task
	taskTrack  *labels.Track
	logNames   map[string]bool
	values     labels.Values
	mark       labels.Mark

	// Events come in runs from one goroutine.
	latest *goroutine
	spare  []*goroutine // have exited, and lend their stacks to new ones
}

// A goroutine is one that has begun a region or written a log.
type goroutine struct {
	id      trace.GoID
	meter   meter
	stack   events.Stack
	regions []region // beside stack.Spans
	task    *task    // the parent of the outermost open region
	pastCap int      // open regions inside one that counts as labels.Overflow
}

type region struct {
	start    tally // the meter's sums when the region began
	children tally
}

// A task may have many children open at once, on any goroutines.
type task struct {
	stack    events.Stack // holds the task's span until it ends
	parent   *task
	children events.Cover
}

func newImporter(e *emitter) *importer {
	im := &importer{
		collector:  newCollector(e),
		goroutines: map[trace.GoID]*goroutine{},
		tasks:      map[trace.TaskID]*task{},
		taskTrack:  e.newTrack("tasks", true),
		logNames:   map[string]bool{},
	}
	im.scheduler = newScheduler(im)
	return im
}

func (im *importer) event(ev *event) {
	switch now := ev.time; ev.kind {
	case trace.EventRegionBegin:
		im.beginRegion(im.goroutine(ev.goroutine, now), ev.region, now)
	case trace.EventRegionEnd:
		switch g := im.goroutine(ev.goroutine, now); {
		case g.pastCap > 0:
			g.pastCap--
		case len(g.regions) > 0:
			im.endRegion(g, now, 0)
		default:
			im.unpaired(ev.region.Type)
		}
	case trace.EventTaskBegin:
		im.beginTask(ev.task, now)
	case trace.EventTaskEnd:
		im.endTask(ev.task.ID, now, 0)
	case trace.EventLog:
		im.log(im.goroutine(ev.goroutine, now), ev.log, now)
	default:
		im.scheduler.event(ev)
	}
}

func (im *importer) goroutine(id trace.GoID, now int64) *goroutine {
	if im.latest != nil && im.latest.id == id {
		return im.latest
	}
	g := im.goroutines[id]
	if g == nil {
		if last := len(im.spare) - 1; last >= 0 {
			g, im.spare = im.spare[last], im.spare[:last]
		} else {
			g = new(goroutine)
		}
		g.id, g.meter, g.task, g.pastCap = id, meter{since: now, state: im.scheduler.states[id]}, nil, 0
		g.stack.Track = im.newTrack("goroutine "+strconv.FormatInt(int64(id), 10), false)
		im.goroutines[id] = g
	}
	im.latest = g
	return g
}

func (im *importer) change(id trace.GoID, now int64, to state) {
	if g := im.goroutines[id]; g != nil {
		g.meter.advance(max(now, g.meter.since), im.scheduler.pauses)
		g.meter.state = to
	}
}

func (im *importer) exit(id trace.GoID, now int64) { im.drop(id, now, labels.Forced) }

// drop ends a goroutine's open regions, and forgets it.
func (im *importer) drop(id trace.GoID, now int64, flags labels.Flags) {
	if g := im.goroutines[id]; g != nil {
		for len(g.regions) > 0 {
			im.endRegion(g, max(now, g.meter.since), flags)
		}
		delete(im.goroutines, id)
		im.latest, im.spare = nil, append(im.spare, g)
	}
}

func (im *importer) beginRegion(g *goroutine, r trace.Region, now int64) {
	g.meter.advance(now, im.scheduler.pauses)
	g.regions = append(g.regions, region{start: g.meter.sums})
	var sp *labels.Span
	outer := g.stack.Top()
	if outer != nil {
		sp = im.push(&g.stack, outer.Path, r.Type, now)
	} else {
		g.task = im.tasks[r.Task]
		sp = im.pushUnder(g.task, &g.stack, r.Type, now)
	}
	sp.Goroutine = uint64(g.id)
	im.sink.Begin(sp)
	if outer != nil && outer.Path == sp.Path {
		// Its time is already in that node, so it adds only to the count.
		im.endRegion(g, now, 0)
		g.pastCap++
	}
}

func (im *importer) endRegion(g *goroutine, now int64, flags labels.Flags) {
	g.meter.advance(now, im.scheduler.pauses)
	depth := len(g.regions) - 1
	total := g.meter.sums
	total.sub(&g.regions[depth].start)
	self := total
	self.sub(&g.regions[depth].children)
	g.regions = g.regions[:depth]
	if depth > 0 {
		g.regions[depth-1].children.add(&total)
	} else {
		g.task.childEnded(now)
	}
	sp := pop(&g.stack, now, flags)
	setValues(&im.values, &total, &self)
	sp.Values = &im.values
	im.sink.End(sp)
}

// pushUnder opens the outermost span of s as a child of t, which may be nil.
func (im *importer) pushUnder(t *task, s *events.Stack, name string, now int64) *labels.Span {
	if t == nil {
		s.Parent, s.Root = 0, 0
		return im.push(s, labels.Root, name, now)
	}
	t.children.Begin(now)
	parent := t.stack.Top()
	s.Parent, s.Root = parent.ID, parent.Root
	sp := im.push(s, parent.Path, name, now)
	sp.Flags &^= labels.Concurrent // its time is taken off the task's self time
	return sp
}

// childEnded does nothing if t is nil.
func (t *task) childEnded(now int64) {
	if t != nil {
		t.children.End(now)
	}
}

func (im *importer) beginTask(info trace.Task, now int64) {
	im.endTask(info.ID, now, labels.Forced)
	t := &task{stack: events.Stack{Track: im.taskTrack}, parent: im.tasks[info.Parent]}
	im.tasks[info.ID] = t
	im.sink.Begin(im.pushUnder(t.parent, &t.stack, info.Type, now))
}

// endTask ignores a task that is not open: a program may end one twice, and the
// trace does not name one that began before it.
func (im *importer) endTask(id trace.TaskID, now int64, flags labels.Flags) {
	t := im.tasks[id]
	if t == nil {
		return
	}
	delete(im.tasks, id)
	t.stack.Top().Self += t.children.Until(now)
	t.parent.childEnded(now)
	t.parent = nil
	im.sink.End(pop(&t.stack, now, flags))
}

func (im *importer) log(g *goroutine, l trace.Log, now int64) {
	name := cmp.Or(l.Category, l.Message)
	switch {
	case im.logNames[name]:
	case len(im.logNames) < maxLogNames:
		im.logNames[name] = true
	default:
		name = labels.Overflow
		noteManyLogs.Send(im.sink, "", 1)
	}
	im.mark.Name = name
	e := labels.Event{Track: g.stack.Track, Time: now, Detail: &im.mark}
	if sp := g.stack.Top(); sp != nil {
		e.Span = sp.ID
	}
	im.sink.Event(e)
}

// finish ends what is still open where the trace ends.
func (im *importer) finish(now int64) {
	for _, id := range slices.Sorted(maps.Keys(im.goroutines)) {
		im.drop(id, now, labels.Open)
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(im.tasks))) {
		im.endTask(id, now, labels.Open)
	}
	im.collector.finish(now)
}
