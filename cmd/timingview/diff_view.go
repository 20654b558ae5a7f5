package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/difftext"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// Below fewRuns a side, only a change far beyond the noise can be told from it.
const fewRuns = 6

// maxNamed is how many things of one kind a message names.
const maxNamed = 10

// A diffView is what to say of a comparison, in any format.
type diffView struct {
	*diff.Report
	sides   [2]side
	verdict *diff.Verdict // nil without --fail-over
	limit   float64

	rows  []*diff.Change
	notes []string
}

func (v *diffView) notef(format string, args ...any) {
	v.notes = append(v.notes, fmt.Sprintf(format, args...))
}

// noun says what a row is of.
func (v *diffView) noun() string {
	if v.ByName {
		return "label"
	}
	return "path"
}

// choose keeps the first rows that changed, and notes what it leaves out. New and vanished
// paths have limits of their own, so that small ones are still listed.
func (v *diffView) choose(all bool, limit uint) {
	if all {
		return
	}
	var rows []*diff.Change
	var changed, added, vanished uint
	var more, noise, unknown int
	for _, c := range v.rows {
		seen := &changed
		switch c.Status {
		case diff.Same:
			continue
		case diff.Noise:
			noise++
			continue
		case diff.Unknown:
			unknown++
			continue
		case diff.New:
			seen = &added
		case diff.Vanished:
			seen = &vanished
		}
		*seen++
		if limit == 0 || *seen <= limit {
			rows = append(rows, c)
		} else {
			more++
		}
	}
	v.rows = rows
	count := func(n int, one, several string) {
		if n == 1 {
			v.notef("1 %s %s", v.noun(), one)
		} else if n > 1 {
			v.notef("%d %ss %s", n, v.noun(), several)
		}
	}
	count(more, "with a smaller change is left out; -n 0 lists it", "with smaller changes are left out; -n 0 lists them")
	count(noise, "differs by no more than noise; --all lists it", "differ by no more than noise; --all lists them")
	count(unknown, "lacks what is compared in some run; --all lists it", "lack what is compared in some run; --all lists them")
	v.noteHeavy()
}

// noteHeavy warns of the rows whose time is much that of recording them.
func (v *diffView) noteHeavy() {
	shown := map[string]bool{}
	for _, c := range v.rows {
		shown[c.Name] = true
	}
	if len(shown) > 0 && v.Metric.Unit() == labels.Nanoseconds {
		v.notes = append(v.notes, report.HeavyNote(v.sides[1].runs[0], func(name string) bool { return shown[name] })...)
	}
}

var notePartial = notes.Define("partial-folded",
	"function was too hot and short to time in some run, and counts as its callers' own time in all",
	"functions were too hot and short to time in some run, and count as their callers' own time in all")

// advise notes how far the result can be trusted, and how to get a better one.
func (v *diffView) advise() {
	if label, paths := v.Widespread(); paths > 0 {
		v.notef("%s changed on %d paths; --by-name sums them in one row", report.Label(label), paths)
	}
	if len(v.Partial) > 0 {
		v.notef("%s", report.Note(notePartial.Note("", int64(len(v.Partial)))))
	}
	if v.Busy && v.Metric == labels.Wall {
		v.notef("the machine was busy, so waiting that looks like a queue for a processor is taken for noise; " +
			"--metric cpu leaves all waiting out")
	}
	switch {
	case !v.TellsNoise():
		v.notef("with only one run on a side, change cannot be told from noise: compare two folders of runs")
	case min(v.OldRuns, v.NewRuns) < fewRuns:
		v.notef("with under %d runs on a side, only large changes stand out from noise", fewRuns)
	}
	if v.verdict != nil && v.verdict.Outcome == diff.Passed {
		v.notes = append(v.notes, v.regressions(diff.Passed, "over the limit, but within noise: ")...)
	}
}

// findings returns a line for each reason why the check did not pass.
func (v *diffView) findings() []string {
	lines := slices.Concat(v.regressions(diff.Failed, ""), v.verdict.Doubts)
	if v.verdict.Outcome == diff.Undecided {
		lines = append(lines, v.regressions(diff.Undecided, "may be noise, or may have doubled: ")...)
	}
	for i, line := range lines {
		lines[i] = pretty.Text(line)
	}
	return lines
}

// failure returns the error for a check that did not pass.
func (v *diffView) failure() error {
	switch {
	case v.verdict == nil || v.verdict.Outcome == diff.Passed:
		return nil
	case v.verdict.Outcome == diff.Failed:
		return fmt.Errorf("%w: growth over %.4g%%\n%s", errCheckFailed, 100*v.limit, strings.Join(v.findings(), "\n"))
	case v.verdict.TooNoisy:
		return fmt.Errorf("cannot judge growth over %.4g%% in this noise: record more runs, or on a quieter machine\n%s",
			100*v.limit, strings.Join(v.findings(), "\n"))
	}
	return fmt.Errorf("cannot judge growth over %.4g%%\n%s", 100*v.limit, strings.Join(v.findings(), "\n"))
}

// regressions describes those that have an outcome, each after a prefix.
func (v *diffView) regressions(outcome diff.Outcome, prefix string) (lines []string) {
	more := 0
	for _, g := range v.verdict.Regressions {
		switch {
		case g.Outcome != outcome:
		case len(lines) == maxNamed:
			more++
		default:
			lines = append(lines, prefix+nameOf(g.Change)+": "+g.What+" "+difftext.Growth(g))
		}
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("%sand %d more", prefix, more))
	}
	return lines
}

// nameOf has yet to pass through pretty.Text.
func nameOf(c *diff.Change) string {
	name := "the whole run"
	if path := c.Path(); len(path) > 0 {
		name = report.Path(path)
	}
	if c.Program() != "" {
		return c.Program() + ": " + name
	}
	return name
}
