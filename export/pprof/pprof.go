// Package pprof writes profiles for go tool pprof and continuous profilers.
//
// A sample is a path, and holds its self values. The sample types are calls,
// cpu, wall (the default), off_cpu, and one for each [labels.Metric]. A type
// that was measured for no span is left out, and a comment in the profile counts
// the spans that lack one of the others.
package pprof

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/timingview/timingview/export/internal/sums"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// Write writes a snapshot as a gzipped profile. Like a heap profile of Go's, it is
// dated now and has no duration, since it sums the whole run.
func Write(w io.Writer, t *tree.Tree) error { return WriteSince(w, nil, t) }

// WriteSince writes what was recorded between two snapshots of one recorder. A
// span that was open in the earlier one adds the time it has run since, and no call.
func WriteSince(w io.Writer, earlier, later *tree.Tree) error {
	return WriteWindow(w, earlier, later, 0)
}

// WriteWindow is [WriteSince] for snapshots that were taken length apart, the later just
// now. A continuous profiler needs that to place the profile and to work out rates.
func WriteWindow(w io.Writer, earlier, later *tree.Tree, length time.Duration) error {
	// net/http/pprof, too, dates a difference of two profiles by the later.
	now := time.Now()
	return write(w, sums.Between(earlier, later), new(code), now, length)
}

// WriteSource is like [Write] for a source, and gives the recording's start and length.
// Its samples also have the label "track", for pprof's -tagroot and -tagfocus. If the source
// has waits or CPU samples, their call stacks lie under the path, and hold the time that
// they explain.
func WriteSource(w io.Writer, src labels.Source) error {
	code := new(code)
	table, err := sums.Read(code.tap(src), sums.Split{ByTrack: true, ByCPU: true})
	if err != nil {
		return err
	}
	return write(w, table, code, table.Info.Start, time.Duration(table.End))
}

// write takes a zero date for one that is not known.
func write(w io.Writer, table *sums.Table, code *code, date time.Time, length time.Duration) error {
	columns := table.Columns()
	// Row by row, since a large table is far larger than the processor's cache.
	var open int64
	for _, r := range table.Rows {
		open += r.Flagged(labels.Open)
		for i := range columns {
			columns[i].Add(r)
		}
	}
	p := header(table, columns, open)
	p.DurationNanos = int64(length)
	if !date.IsZero() {
		p.TimeNanos = date.UnixNano()
	}
	var head bytes.Buffer
	if err := p.WriteUncompressed(&head); err != nil {
		return err
	}
	// The level is a valid one, so there is no error.
	zw, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err := writeSamples(zw, head.Bytes(), table, columns, code); err != nil {
		return err
	}
	return zw.Close()
}

// inMilliseconds reports whether a time is too long for pprof, which adds samples
// up in an int64.
func inMilliseconds(c *sums.Column) bool {
	return c.Unit == labels.Nanoseconds && c.Total.Int64() == math.MaxInt64
}

// header returns the profile without its samples. open counts the spans that had not ended.
func header(table *sums.Table, columns []sums.Column, open int64) *profile.Profile {
	program := text.Name(filepath.Base(cmp.Or(table.Info.Program, "trace")))
	p := &profile.Profile{
		DefaultSampleType: "wall",
		// -diff_base refuses profiles whose period types differ.
		PeriodType: &profile.ValueType{Type: "wall", Unit: "nanoseconds"},
		Period:     1,
		// Without HasFunctions, pprof looks for a binary to symbolize.
		Mapping: []*profile.Mapping{{ID: mappingID, File: program, HasFunctions: true}},
	}
	comment := func(format string, args ...any) {
		p.Comments = append(p.Comments, text.Name(fmt.Sprintf(format, args...)))
	}
	lacked := map[int64][]string{} // the types, by how many spans lack them
	for _, c := range columns {
		unit := string(c.Unit)
		if inMilliseconds(&c) {
			unit = "milliseconds"
		}
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: c.Name, Unit: unit})
		if c.Unknown > 0 {
			lacked[c.Unknown] = append(lacked[c.Unknown], c.Name)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(lacked)) {
		comment("Not measured for %d spans: %s", n, strings.Join(lacked[n], ", "))
	}
	if open > 0 {
		comment("Lower bounds, since they were still open, for %d spans", open)
	}
	// pprof prints the comments that start with # only for -comments.
	for _, n := range table.Rest.Notes() {
		comment("# %s (name %q, count %d)", n.Text, n.Name, n.Count)
	}
	for _, g := range table.Rest.Gauges {
		comment("# %s, process-wide: last %d, max %d", g.Name, g.Last, g.Max)
	}
	return p
}
