package pprof_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// withCode has a span on each track, which ran for 15 ms with three samples, and then
// waited for 20 ms. The trace has the line of only half of that wait.
func withCode(tracks int) labels.Source {
	const ms = int64(time.Millisecond)
	at := func(callee string, line int) labels.Place {
		frames := []*labels.Frame{{Func: callee, File: "lib.go", Line: 1}, {Func: "main.get", File: "db.go", Line: line}}
		return labels.Place{Calls: &labels.Calls{Frames: frames}}
	}
	hash, sort, lock := at("hash", 10), at("sort", 11), at("Lock", 12)
	values := labels.Values{Known: 1<<labels.Running | 1<<labels.BlockedMutex}
	values.Self[labels.Running], values.Self[labels.BlockedMutex] = 15*ms, 20*ms
	values.Total = values.Self

	log := events.NewLog(labels.Info{HasCode: true})
	for i := range tracks {
		sp := labels.Span{
			ID: labels.SpanID(i + 1), Track: &labels.Track{ID: uint64(i), Name: fmt.Sprint(i)}, Path: log.Info().Paths.Child(labels.Root, "get"),
			Wall: 35 * ms, Self: 35 * ms, CPU: labels.Unknown, SelfCPU: labels.Unknown, Iterations: 1, Values: &values,
		}
		log.Begin(&sp)
		for _, d := range []labels.Detail{
			&labels.Sample{At: hash}, &labels.Sample{At: hash}, &labels.Sample{At: sort},
			&labels.Wait{At: lock, Metric: labels.BlockedMutex, Wall: 10 * ms, Self: 10 * ms},
		} {
			log.Event(labels.Event{Track: sp.Track, Span: sp.ID, Path: sp.Path, Detail: d})
		}
		log.End(&sp)
	}
	return log
}

func TestRealFramesLieUnderThePath(t *testing.T) {
	for _, n := range []int64{1, 200} {
		p := parse(t, withCode(int(n)))
		assert.Equal(t, "calls/count wall/nanoseconds running/nanoseconds blocked_mutex/nanoseconds", strings.Join(types(p), " "))
		assert.Equal(t, map[string][]int64{
			"get":               {n, n * 10e6, 0, n * 10e6},
			"get/main.get/hash": {0, n * 10e6, n * 10e6, 0},
			"get/main.get/sort": {0, n * 5e6, n * 5e6, 0},
			"get/main.get/Lock": {0, n * 10e6, 0, n * 10e6},
		}, byPath(p))

		var lines []int64
		for _, l := range p.Location {
			if l.Line[0].Function.Filename == "db.go" {
				lines = append(lines, l.Line[0].Line)
			}
		}
		slices.Sort(lines)
		assert.Equal(t, []int64{10, 11, 12}, lines)
	}
}
