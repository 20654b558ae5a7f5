package html

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/internal/difftext"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// maxChanges is how many paths the diff lists.
const maxChanges = 5000

type comparison struct {
	Base       string   `json:"base"`
	Totals     string   `json:"totals"`
	Runs       [2]int   `json:"runs"`
	TellsNoise bool     `json:"tellsNoise"`
	Columns    []string `json:"columns"` // the command's; one without a title goes with the last
	Changes    []change `json:"changes"`
}

type change struct {
	Name    string   `json:"name"`
	Under   string   `json:"under"`
	Node    int32    `json:"node"` // -1 if the page's own trace lacks the path
	Status  string   `json:"status"`
	Changed bool     `json:"changed"`
	Cells   []string `json:"cells"`
	Medians []median `json:"medians"`
}

// A median is a figure's name, and its old and its new value.
type median [3]string

func (p *page) listChanges(base string, r *diff.Report) {
	rows := r.WithShare(p.filter.MinShare)
	if len(rows) > maxChanges {
		p.leftOut("The diff lists the %d largest changes of %d paths.", maxChanges, len(rows))
		rows = rows[:maxChanges]
	}
	d := &comparison{
		Base: shown(base), Totals: difftext.Totals(r), Runs: [2]int{r.OldRuns, r.NewRuns},
		TellsNoise: r.TellsNoise(), Changes: []change{},
	}
	columns, child := difftext.Columns(r, rows), p.steps()
	for _, column := range columns {
		d.Columns = append(d.Columns, column.Title)
	}
	for _, from := range rows {
		path := from.Path()
		c := change{
			Name: shown(from.Name), Under: shortPath(from.Program(), path[:len(path)-1]), Node: nodeAt(child, path),
			Status: string(from.Status), Changed: from.Status.Changed(), Medians: mediansOf(from),
		}
		for _, column := range columns {
			c.Cells = append(c.Cells, column.Cell(from))
		}
		d.Changes = append(d.Changes, c)
	}
	p.overview.Diff = d
}

func nodeAt(child map[step]int32, path []string) int32 {
	node := int32(-1)
	for _, name := range path {
		next, ok := child[step{node, name}]
		if !ok {
			return -1
		}
		node = next
	}
	return node
}

func mediansOf(c *diff.Change) []median {
	times := func(name string, running bool, before, after float64) median {
		text := func(side diff.Figures, ns float64) string {
			if math.IsNaN(ns) {
				return unknown
			}
			f := report.Figure{Sum: report.Rounded(math.Trunc(ns)), Known: true, Running: running}
			f.Open = side.AtLeast
			return figureText(labels.Nanoseconds, f)
		}
		return median{name, text(c.Old, before), text(c.New, after)}
	}
	return []median{
		times("wall", false, c.Old.Wall, c.New.Wall), times("self wall", false, c.Old.Self, c.New.Self),
		times("cpu", c.Running, c.Old.CPU, c.New.CPU), times("self cpu", c.Running, c.Old.SelfCPU, c.New.SelfCPU),
	}
}

// shortPath joins names, less the middle of a long path, after a program's if there is one.
func shortPath(program string, names []string) string {
	if n := len(names); n > 7 {
		names = slices.Concat(names[:2], []string{"(" + strconv.Itoa(n-6) + " more)"}, names[n-4:])
	}
	if program != "" {
		names = append([]string{program}, names...)
	}
	return pretty.Text(strings.Join(names, " › "))
}
