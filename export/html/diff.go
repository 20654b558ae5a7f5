package html

import (
	"github.com/timingview/timingview/internal/difftext"
	"github.com/timingview/timingview/internal/report"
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
	Name    string      `json:"name"`
	Under   string      `json:"under"`
	Node    int32       `json:"node"` // -1 if the page's own trace lacks the path
	Status  string      `json:"status"`
	Changed bool        `json:"changed"`
	Cells   []string    `json:"cells"`
	Medians [][3]string `json:"medians"` // a figure's name, and its old and its new value
}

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
		under := path[:len(path)-1]
		if from.Program() != "" {
			under = append([]string{from.Program()}, under...)
		}
		c := change{
			Name: shown(from.Name), Under: pretty.Text(report.Path(under)), Node: nodeAt(child, path),
			Status: string(from.Status), Changed: from.Status.Changed(), Medians: difftext.Times(from),
		}
		for _, column := range columns {
			c.Cells = append(c.Cells, column.Cell(from))
		}
		d.Changes = append(d.Changes, c)
	}
	p.overview.Diff = d
}
