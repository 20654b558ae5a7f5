package pprof

import (
	"math"
	"math/bits"
	"slices"

	"github.com/timingview/timingview/export/internal/sums"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
)

// This file moves a path's values down to the call stacks of its waits and CPU samples.
// What they do not explain stays with the path, so no sum changes.

const (
	// Later tracks share their stacks. A Go execution trace has one for each goroutine.
	maxCodeTracks = 64
	// The values of later stacks stay with their paths.
	maxStacks = 1 << 19
)

// code gathers the waits and samples that pass it on their way to a sink.
type code struct {
	events.Forwarder
	tracks map[string]bool // those that are kept apart
	groups map[groupKey]*group
	stacks map[stackKey]*stack
	order  []*group
}

// A group is the spans of one path and track.
type group struct {
	path           labels.PathID
	waits, samples []*stack
	values         []int64 // by column; nil until a row has been added
	track          uint32
}

type groupKey struct {
	path   labels.PathID
	track  string
	shared bool
}

// A stack has the time that a group's waits for one reason, or its samples, stand for.
type stack struct {
	stackKey
	time int64
}

type stackKey struct {
	group  *group
	calls  *labels.Calls
	metric labels.Metric // CPU for samples
}

// tap returns src, made to tell c of its waits and samples.
func (c *code) tap(src labels.Source) labels.Source {
	if !src.Info().HasCode {
		return src
	}
	c.tracks, c.groups, c.stacks = map[string]bool{}, map[groupKey]*group{}, map[stackKey]*stack{}
	return &events.Derived{From: src, Play: func(sink labels.Sink) error {
		c.Forwarder = events.Forward(sink, events.SamePath, nil)
		return src.Replay(c)
	}}
}

func (*code) WantsCode() bool { return true }

func (c *code) Event(e labels.Event) {
	switch d := e.Detail.(type) {
	case *labels.Wait:
		c.add(e, d.At.Calls, d.Metric, d.Self)
	case *labels.Sample:
		c.add(e, d.At.Calls, labels.CPU, int64(report.SamplePeriod))
	default:
		c.To.Event(e)
	}
}

func (c *code) keyOf(path labels.PathID, track string) groupKey {
	if c.tracks[track] {
		return groupKey{path: path, track: track}
	}
	return groupKey{path: path, shared: true}
}

func (c *code) add(e labels.Event, calls *labels.Calls, m labels.Metric, d int64) {
	if calls == nil || d <= 0 {
		return
	}
	if len(c.tracks) < maxCodeTracks {
		c.tracks[e.Track.Name] = true
	}
	key := c.keyOf(e.Path, e.Track.Name)
	g := c.groups[key]
	s := c.stacks[stackKey{g, calls, m}]
	if s == nil && len(c.stacks) >= maxStacks {
		return
	}
	if g == nil {
		g = &group{path: e.Path}
		c.groups[key], c.order = g, append(c.order, g)
	}
	if s == nil {
		s = &stack{stackKey: stackKey{g, calls, m}}
		c.stacks[s.stackKey] = s
		if m == labels.CPU {
			g.samples = append(g.samples, s)
		} else {
			g.waits = append(g.waits, s)
		}
	}
	s.time = addTimes(s.time, d)
}

// addTimes stops at the largest number.
func addTimes(a, b int64) int64 { return labels.SumOf(a).Add(labels.SumOf(b)).Int64() }

// take adds a row's values to its group, and reports false if it has none.
func (c *code) take(r *sums.Row, tracks []string, values []int64) bool {
	if len(c.order) == 0 {
		return false
	}
	g := c.groups[c.keyOf(r.Path, tracks[r.Track])]
	switch {
	case g == nil:
		return false
	case g.values == nil:
		g.values, g.track = make([]int64, len(values)), r.Track
	case g.track != r.Track:
		g.track = sums.OtherTracks
	}
	for i, v := range values {
		g.values[i] = addTimes(g.values[i], v)
	}
	return true
}

// counts reports whether the time of a stack is a part of a column.
func (s *stack) counts(column string) bool {
	switch column {
	case s.metric.String():
		return true
	case labels.Wall.String():
		return s.metric != labels.GCAssist // that overlaps the rest
	case labels.Running.String():
		return s.metric == labels.CPU
	case labels.Blocked.String(), "off_cpu":
		return s.metric.Group() == labels.Reasons
	}
	return false
}

// share gives each stack its part of the group's values, which it takes off. None gets more
// than its own time, and together they get no more than limit.
func (g *group) share(stacks []*stack, columns []sums.Column, limit int64) [][]int64 {
	parts := make([][]int64, len(stacks))
	for i := range parts {
		parts[i] = make([]int64, len(columns))
	}
	for k := range columns {
		var claimed int64
		for i, s := range stacks {
			if s.counts(columns[k].Name) && !inMilliseconds(&columns[k]) {
				parts[i][k], claimed = s.time, addTimes(claimed, s.time)
			}
		}
		left := min(claimed, g.values[k], limit)
		for _, part := range parts {
			if claim := min(part[k], claimed); claim > 0 {
				high, low := bits.Mul64(uint64(claim), uint64(left))
				given, _ := bits.Div64(high, low, uint64(claimed))
				part[k], left, claimed = int64(given), left-int64(given), claimed-claim
				g.values[k] -= part[k]
			} else {
				part[k] = 0
			}
		}
	}
	return parts
}

// writeGroup writes the samples of a group's stacks, and one with what is left.
func (s *encoder) writeGroup(g *group, columns []sums.Column) {
	if g.values == nil {
		return
	}
	// CPU samples say nothing of the time in which the goroutine did not run.
	ran := int64(math.MaxInt64)
	if k := slices.IndexFunc(columns, func(c sums.Column) bool { return c.Name == labels.Running.String() }); k >= 0 {
		ran = g.values[k]
	}
	var ids []uint64
	write := func(frames []*labels.Frame, values []int64) {
		if slices.Max(values) > 0 {
			ids = ids[:0]
			for _, f := range frames {
				ids = append(ids, s.frame(*f))
			}
			ids = s.appendPath(ids, g.path)
			s.sample(ids, values, g.track)
		}
	}
	for i, values := range g.share(g.waits, columns, math.MaxInt64) {
		write(g.waits[i].calls.Frames, values)
	}
	for i, values := range g.share(g.samples, columns, ran) {
		write(g.samples[i].calls.Frames, values)
	}
	write(nil, g.values)
}

// frame returns the id of a line's location.
func (s *encoder) frame(f labels.Frame) uint64 {
	if id := s.frames[f]; id != 0 {
		return id
	}
	s.lastID++
	id, function := s.lastID, labels.Frame{Func: f.Func, File: f.File}
	if s.functions[function] == 0 {
		s.functions[function] = id
		named := appendInt(appendInt(nil, functionID, id), functionName, s.addString(text.Name(f.Func)))
		s.field(profileFunction, appendInt(named, functionFile, s.addString(text.Name(f.File))))
	}
	line := appendInt(appendInt(nil, lineFunction, s.functions[function]), lineNumber, uint64(f.Line))
	s.field(profileLocation, appendBytes(appendInt(appendInt(nil, locationID, id), locationMapping, mappingID), locationLine, line))
	s.frames[f] = id
	return id
}
