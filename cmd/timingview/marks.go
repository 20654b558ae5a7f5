package main

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/internal/cells"
	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tree"
)

func newMarksCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "marks [flags] FILE...",
		Short: "List checkpoints, or report the time between them",
		Long: `List the marks of a trace or, with --row or --total, report the time between them.

Each TO pairs with the latest unpaired FROM, and pairs add up. A row whose marks
are missing is skipped. --total adds "overhead", the total less the rows, and
the total. Put a name that holds a comma in double quotes, as in CSV.`,
		Example: `  timingview marks trace.bin
  timingview marks --row setup,start,ready --row run,compiled,finished --total start,done trace.bin`,
		Args: needFiles,
	}
	format := addFormat(cmd)
	rowFlags := cmd.Flags().StringArray("row", nil, "a row of the report, as `[LABEL,]FROM,TO`; may be repeated")
	totalFlag := cmd.Flags().String("total", "", "the whole that the rows are part of, as `[LABEL,]FROM,TO`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		rows, total, err := parseIntervals(*rowFlags, *totalFlag)
		if err != nil {
			return usageError(cmd, err)
		}
		t, err := a.fold(args, query.Options{}, foldMarks)
		if err != nil {
			return err
		}
		a.printNotes("", t.Notes())
		if len(rows) == 0 && *totalFlag == "" {
			return a.listMarks(&t.Marks, *format)
		}
		return a.reportMarks(&t.Marks, rows, total, *format)
	}
	return cmd
}

func parseIntervals(rowFlags []string, totalFlag string) (rows []tree.Interval, total tree.Interval, err error) {
	for _, text := range rowFlags {
		row, err := parseInterval(text)
		if err != nil {
			return nil, total, err
		}
		if row.Label == "" {
			row.Label = row.From + ".." + row.To
		}
		rows = append(rows, row)
	}
	if totalFlag != "" {
		total, err = parseInterval(totalFlag)
	}
	return rows, total, err
}

func parseInterval(text string) (tree.Interval, error) {
	fields, err := csv.NewReader(strings.NewReader(text)).Read()
	if len(fields) == 2 {
		fields = slices.Insert(fields, 0, "")
	}
	if err != nil || len(fields) != 3 {
		return tree.Interval{}, fmt.Errorf("%q is not FROM,TO or LABEL,FROM,TO", text)
	}
	return tree.Interval{Label: fields[0], From: fields[1], To: fields[2]}, nil
}

func foldMarks(src labels.Source) (*tree.Tree, error) {
	fold := &tree.Fold{AllMarks: true}
	err := src.Replay(events.OnEvent(func(e labels.Event) {
		if e.Path == labels.Root {
			fold.Event(e)
		}
	}))
	return fold.Finish(src.Info()), err
}

func (a *app) listMarks(marks *tree.Marks, format string) error {
	names := marks.Names()
	if len(names) == 0 {
		a.notef("no marks")
	}
	if format != "text" {
		out := cells.NewWriter(a.stdout, format, "name", "count", "last_ns")
		for _, name := range names {
			at, _ := marks.At(name)
			out.Text(name)
			out.Int(marks.Count(name))
			out.Int(int64(at))
		}
		return out.Close()
	}
	var rows [][]string
	for _, name := range names {
		at, _ := marks.At(name)
		rows = append(rows, []string{strconv.FormatInt(marks.Count(name), 10), pretty.Duration(at), name})
	}
	columns := []pretty.Column{{Title: "count"}, {Title: "last"}, {Title: "name", Left: true}}
	return pretty.Table(a.stdout, columns, slices.Values(rows), a.style()...)
}

func (a *app) reportMarks(marks *tree.Marks, rows []tree.Interval, total tree.Interval, format string) error {
	laps, err := marks.Report(rows, total)
	if err != nil {
		return err
	}
	if total != (tree.Interval{}) {
		rows = append(rows, total)
	}
	for _, row := range rows {
		if _, _, err := marks.Between(row.From, row.To); err != nil {
			a.notef("skipped the row %v", err)
		}
	}
	if format == "text" {
		return pretty.Laps(a.stdout, laps, a.style()...)
	}
	out := cells.NewWriter(a.stdout, format, "label", "wall_ns", "pairs")
	for _, lap := range laps {
		out.Text(lap.Label)
		out.Int(int64(lap.Wall))
		out.Figure(report.Figure{Sum: labels.SumOf(lap.Pairs), Known: lap.Pairs > 0})
	}
	return out.Close()
}
