package html

import (
	"cmp"

	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// A why is what "timingview why" prints of a label.
type why struct {
	Heading string     `json:"heading"`
	Tables  []whyTable `json:"tables"`
	Notes   []string   `json:"notes"`
}

type whyTable struct {
	Title   string     `json:"title"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"` // with a cell for each column, and then the text
}

// explanations holds those of all labels. Stacks take a replay of their own, so they
// are read only when the first is asked for.
type explanations struct {
	byLabel map[string]*explain.Explanation
	tree    *tree.Tree
}

// explain returns nil for a label of which the trace can tell nothing, such as the collector's.
func (p *page) explain(name string, spans *spread) (*why, error) {
	if !p.sums.Info().HasCode {
		return nil, nil
	}
	if p.explanations == nil {
		var census report.Census
		byLabel, err := explain.EachLabel(census.Tap(p.sums))
		if err != nil {
			return nil, err
		}
		p.explanations = &explanations{byLabel, census.Tree}
	}
	e := p.explanations.byLabel[name]
	if e == nil && !spans.sums.Metrics().Has(labels.Running) {
		return nil, nil
	}
	isLabel := func(other string) bool { return other == name }
	answer := explain.NewAnswer(cmp.Or(e, new(explain.Explanation)), explain.Subject{Label: name}, p.explanations.tree, isLabel)
	w := &why{Heading: pretty.Text(answer.Heading()), Tables: []whyTable{}, Notes: []string{}}
	w.Notes = append(w.Notes, answer.Notes(spans.onlySummed)...)
	for _, t := range answer.Tables(explain.DefaultLimit) {
		for _, row := range t.Rows {
			row[len(row)-1] = pretty.Text(row[len(row)-1])
		}
		w.Tables = append(w.Tables, whyTable{"By " + t.Text, t.Numbers, t.Rows})
	}
	return w, nil
}
