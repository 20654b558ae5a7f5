package timing

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/record"
)

// Time begins a flat, wall-only span on [Default]. It works on any goroutine,
// needs no set-up and allocates nothing:
//
//	defer timing.Time("regalloc").End()
//
// In a program that has no default recorder, and calls neither Default nor [Pool],
// nothing could read the span, and Time is an inlined check.
func Time(name string, attrs ...labels.Attr) Span {
	if defaults.noPool.Load() {
		return Span{}
	}
	return beginFlat(name, attrs)
}

//go:noinline
func beginFlat(name string, attrs []labels.Attr) Span {
	r := defaults.current()
	if r == nil && !poolIsRead() {
		defaults.update(func() { defaults.noPool.Store(true) })
		return Span{}
	}
	if r == nil {
		r = poolInMemory()
	}
	span, _ := r.Time(name, attrs)
	return Span{span}
}

var poolInMemory = sync.OnceValue(func() *record.Recorder { return record.New(record.Config{}) })

// Default returns the recorder of [Time]: the one that [Begin] records on if there
// is one, and otherwise one in memory.
//
//go:noinline
func Default() *Recorder {
	if r := defaults.current(); r != nil {
		return (*Recorder)(r)
	}
	return (*Recorder)(poolInMemory())
}

// Pool returns the process-wide view of [Default]: Snapshot gives the totals,
// and Take clears them.
//
//go:noinline
func Pool() *View {
	r := Default()
	pool.Lock()
	defer pool.Unlock()
	if pool.of != r {
		pool.of, pool.view = r, r.View()
	}
	return pool.view
}

var pool struct {
	sync.Mutex
	of   *Recorder
	view *View
}

var poolIsRead = sync.OnceValue(linksPool)

// linksPool reports whether the program may call Default or Pool. It looks for them
// between beginFlat and itself, so they must stay there, and out of line.
//
//go:noinline
func linksPool() bool {
	pc, _, _, _ := runtime.Caller(0)
	pkg := strings.TrimSuffix(runtime.FuncForPC(pc).Name(), "linksPool")
	return slices.Contains(arch.Linked(pc, pkg, []string{pkg + "beginFlat"}, pkg+"Default", pkg+"Pool"), true)
}
