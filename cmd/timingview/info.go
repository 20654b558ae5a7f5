package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func newInfoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info [flags] FILE...",
		Short: "Describe traces: format, clocks, counts and gauges",
		Example: `  timingview info trace.bin
  timingview info --format csv runs/*.bin`,
		Args: needFiles,
	}
	format := addFormat(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var all []description
		err := a.readEach(args, new(query.Options), withoutAttrs, func(file *candidate, src labels.Source, turn func() error) error {
			var c report.Census
			if err := c.Read(src); err != nil {
				return err
			}
			if err := turn(); err != nil {
				return err
			}
			a.lead(c.Tree)
			all = append(all, description{facts(file.name, &c), c.Tree.Gauges})
			a.printNotes(file.name+": ", c.Tree.Notes())
			return nil
		})
		if err != nil {
			return err
		}
		if *format == "text" {
			return a.printDescriptions(all)
		}
		return a.writeDescriptions(all, *format)
	}
	return cmd
}

// A fact is a string, an int64, a time.Duration, or nil if it is unknown.
type fact struct {
	column string
	value  any
}

type description struct {
	facts  []fact
	gauges []tree.Gauge
}

// orUnknown is for the fields of labels.Info, where zero means unknown.
func orUnknown[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

func facts(name string, c *report.Census) []fact {
	t := c.Tree
	var paths, spans, open, forced int64
	for n := range t.All() {
		paths, spans, open, forced = paths+1, spans+n.Count, open+n.Flagged(labels.Open), forced+n.Flagged(labels.Forced)
	}
	var metrics []string
	for m := range t.Metrics().All() {
		metrics = append(metrics, m.String())
	}
	var start, length any
	if !t.Info.Start.IsZero() {
		start = t.Info.Start.UTC().Format(time.RFC3339Nano)
	}
	if len(c.Tracks) > 0 {
		length = time.Duration(c.End - c.Start)
	}
	return []fact{
		{"file", name},
		{"format", orUnknown(t.Info.Format)},
		{"program", orUnknown(t.Info.Program)},
		{"pid", orUnknown(int64(t.Info.PID))},
		{"start", start},
		{"length_ns", length},
		{"wall_clock", orUnknown(t.Info.WallClock)},
		{"cpu_clock", orUnknown(t.Info.CPUClock)},
		{"span_cost_ns", orUnknown(t.Info.SpanCost)},
		{"long_span_cost_ns", orUnknown(t.Info.LongSpanCost)},
		{"tracks", int64(len(c.Tracks))},
		{"paths", paths},
		{"spans", spans},
		{"summed_spans", c.OnlySummed},
		{"open_spans", open},
		{"forced_spans", forced},
		{"marks", c.Marks},
		{"metrics", orUnknown(strings.Join(metrics, " "))},
	}
}

func (a *app) printDescriptions(all []description) error {
	var b strings.Builder
	for i, d := range all {
		if i > 0 {
			b.WriteByte('\n')
		}
		for _, f := range d.facts {
			text := "-"
			switch v := f.value.(type) {
			case string:
				text = pretty.Text(v)
			case int64:
				text = strconv.FormatInt(v, 10)
			case time.Duration:
				text = pretty.Duration(v)
			}
			title := strings.ReplaceAll(strings.TrimSuffix(f.column, "_ns"), "_", " ")
			fmt.Fprintf(&b, "%-15s %s\n", title, text)
		}
		for _, g := range d.gauges {
			fmt.Fprintf(&b, "%-15s %s %s\n", "process-wide", pretty.Text(g.Name), report.Gauge(g))
		}
	}
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}

// writeDescriptions writes a row for each file, with two columns for each gauge
// that any of them has.
func (a *app) writeDescriptions(all []description, format string) error {
	var columns, gauges []string
	for _, f := range all[0].facts {
		columns = append(columns, f.column)
	}
	for _, d := range all {
		for _, g := range d.gauges {
			if !slices.Contains(gauges, g.Name) {
				gauges = append(gauges, g.Name)
				columns = append(columns, "process_last_"+g.Name, "process_max_"+g.Name)
			}
		}
	}
	out := cells.NewWriter(a.stdout, format, columns...)
	for _, d := range all {
		for _, f := range d.facts {
			switch v := f.value.(type) {
			case string:
				out.Text(v)
			case int64:
				out.Int(v)
			case time.Duration:
				out.Int(int64(v))
			default:
				out.Unknown()
			}
		}
		for _, name := range gauges {
			if i := slices.IndexFunc(d.gauges, func(g tree.Gauge) bool { return g.Name == name }); i >= 0 {
				out.Int(d.gauges[i].Last)
				out.Int(d.gauges[i].Max)
			} else {
				out.Unknown()
				out.Unknown()
			}
		}
	}
	return out.Close()
}
