package gotrace

// A span or a task that is handed to another goroutine says nothing of what the first one
// goes on to do, and must not get its waits and samples. Only its end shows that, so an
// earlier reading lists them.

// An idSet takes about a bit for each id, if they lie close together.
type idSet map[uint64]uint64

func (s idSet) add(id uint64)      { s[id/64] |= 1 << (id % 64) }
func (s idSet) has(id uint64) bool { return s[id/64]&(1<<(id%64)) != 0 }

// movedTasks is a program that lists the tasks which end on another goroutine.
type movedTasks struct {
	unannotated
	begunOn map[uint64]uint64
	moved   idSet
}

func (m *movedTasks) beginTask(g *goroutine, task, _ uint64, _ string) { m.begunOn[task] = g.id }

func (m *movedTasks) endTask(g *goroutine, task uint64) {
	if first, open := m.begunOn[task]; open && first != g.id {
		m.moved.add(task)
	}
	delete(m.begunOn, task)
}
