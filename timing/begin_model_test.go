package timing_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
)

// An actor is a goroutine of the model. It keeps every span that it has begun, and
// looks for its innermost one among them all.
type actor struct {
	*model
	work   chan func()
	done   chan struct{}
	begun  []*modelSpan
	homes  []*modelTrack // that have CPU time
	tracks []*modelTrack
	lent   *modelStack // stands for whatever track Begin borrows
}

// do has the actor's goroutine call f. The others wait meanwhile.
func (a *actor) do(f func()) {
	a.work <- f
	<-a.done
}

func newActor(m *model) *actor {
	a := &actor{model: m, work: make(chan func()), done: make(chan struct{}), lent: &modelStack{track: new(modelTrack)}}
	a.lent.track.running = a.lent
	go func() {
		for f := range a.work {
			func() {
				defer func() { a.done <- struct{}{} }()
				f()
			}()
		}
	}()
	return a
}

func (a *actor) home() *modelTrack {
	a.homes = slices.DeleteFunc(a.homes, func(t *modelTrack) bool { return t.stacks[0].closed })
	if len(a.homes) == 0 {
		return nil
	}
	return a.homes[len(a.homes)-1]
}

// innermost returns the stack that a new span goes on, or else the context span that
// it goes under. A switch to a coroutine counts as a span while that runs.
func (a *actor) innermost() (*modelStack, *modelSpan) {
	for _, sp := range slices.Backward(a.begun) {
		switch {
		case sp.stack == nil && sp.open:
			return nil, sp
		case sp.stack == nil || sp.stack.closed:
		case sp.stack.track.running.co != nil || sp.open && sp.stack.co == nil:
			return sp.stack.track.running, nil
		}
	}
	if home := a.home(); home != nil {
		return home.running, nil
	}
	return a.lent, nil
}

func (a *actor) begin() *modelSpan {
	name := a.name()
	stack, parent := a.innermost()
	sp := &modelSpan{stack: stack, real: timing.Begin(name, a.attrs()...)}
	if stack != nil {
		sp.path = stack.path() + "/" + name
	} else {
		sp.path, parent.children, parent.inner = parent.path+"/"+name, append(parent.children, sp), sp
	}
	a.add(sp)
	a.begun = append(a.begun, sp)
	return sp
}

// call nests deferred spans, of which some have no End, and leaves by way of exit.
func (a *actor) call(depth int, exit func()) {
	if depth == 0 {
		exit()
		return
	}
	if sp := a.begin(); a.rand.IntN(4) > 0 {
		defer a.end(sp)
		defer sp.real.End()
	}
	a.tick(a.rand.Int64N(1000), true)
	a.call(depth-1, exit)
}

func (a *actor) step() {
	var t *modelTrack
	if len(a.tracks) > 0 {
		t = pick(a.rand, a.tracks)
	}
	switch n := a.rand.IntN(100); {
	case n < 15:
		a.tick(a.rand.Int64N(1<<a.rand.IntN(24)), n < 10)
	case n < 40:
		a.begin()
	case n < 68 && len(a.open) > 0: // as often as not, another goroutine's
		sp := a.open[max(len(a.open)-1-int(a.rand.ExpFloat64()*3), 0)]
		sp.real.End()
		a.end(sp)
	case n < 74:
		parent := &modelSpan{}
		if len(a.begun) > 0 && n%2 == 0 {
			parent = pick(a.rand, a.begun)
		}
		a.start(parent)
		a.begun = append(a.begun, a.spans[len(a.spans)-1])
	case n < 78:
		func() {
			defer func() { _ = recover() }()
			a.call(3, func() { panic("on purpose") })
		}()
	case n < 81 && len(a.tracks) < 3:
		open, cpu := a.rec.WallTrack, n%2 == 0
		if cpu {
			open = a.rec.Track
		}
		a.addTrack(open("own"), cpu, "")
		t = a.model.tracks[len(a.model.tracks)-1]
		a.tracks = append(a.tracks, t)
		if cpu {
			a.homes = append(a.homes, t)
		}
	case t == nil:
	case n < 90:
		name := a.name()
		sp := &modelSpan{path: t.running.path() + "/" + name, real: t.real.Begin(name), stack: t.running}
		a.add(sp)
		a.begun = append(a.begun, sp)
	case n < 92:
		t.stacks = append(t.stacks, &modelStack{track: t, co: t.real.Coroutine("co"), base: t.running.path()})
	case n < 98:
		to := pick(a.rand, t.stacks)
		if to != t.running && to.co != nil {
			a.begun = append(a.begun, &modelSpan{stack: to})
		}
		t.running = to
		t.real.Switch(to.co)
	default:
		t.real.Close()
		for _, s := range t.stacks {
			s.unwind(nil)
			s.closed = true
		}
		a.tracks = slices.DeleteFunc(a.tracks, func(o *modelTrack) bool { return o == t })
	}
}

func TestRandomGoroutinesMatchTheModel(t *testing.T) {
	for seed := range uint64(scale(30, 300)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, func(clock timing.Option) *timing.Recorder { return asDefault(t, timing.New(clock)) })
			actors := []*actor{newActor(m), newActor(m), newActor(m)}
			for range 600 {
				i := m.rand.IntN(len(actors))
				if a := actors[i]; m.rand.IntN(100) > 0 {
					a.do(a.step)
				} else {
					a.do(func() { a.call(3, runtime.Goexit) })
					actors[i] = newActor(m)
				}
			}
			for _, a := range actors {
				close(a.work)
			}
			// Which spans borrow CPU time has a test of its own.
			withoutCPU := func(all map[string]sums) map[string]sums {
				for path, s := range all {
					all[path] = sums{Count: s.Count, Wall: s.Wall, Self: s.Self, Open: s.Open, Forced: s.Forced}
				}
				return all
			}
			require.Equal(t, withoutCPU(m.want()), withoutCPU(sumsOf(fold(t, m.rec.Events()))))
		})
	}
}
