package html

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// maxChanges is how many paths the diff lists.
const maxChanges = 5000

type comparison struct {
	Base       string   `json:"base"`
	Runs       [2]int   `json:"runs"`
	TellsNoise bool     `json:"tellsNoise"`
	Total      change   `json:"total"`
	Changes    []change `json:"changes"`
}

// A change holds its figures in pairs, old and new.
type change struct {
	Name    string     `json:"name"`
	Under   string     `json:"under"`
	Node    int32      `json:"node"` // -1 if the page's own trace lacks the path
	Status  string     `json:"status"`
	Cause   string     `json:"cause"`
	Delta   float64    `json:"delta"`
	Running bool       `json:"running"`
	AtLeast [2]bool    `json:"atLeast"`
	Count   [2]float64 `json:"count"`
	Wall    [2]float64 `json:"wall"`
	Self    [2]float64 `json:"self"`
	CPU     [2]float64 `json:"cpu"`
	SelfCPU [2]float64 `json:"selfCpu"`
}

func (p *page) listChanges(base string, report *diff.Report) {
	d := &comparison{
		Base: shown(base), Runs: [2]int{report.OldRuns, report.NewRuns}, TellsNoise: report.TellsNoise(),
		Total: newChange(report.Total), Changes: []change{},
	}
	p.overview.Diff = d
	if len(report.Changes) > maxChanges {
		p.leftOut("The diff lists the %d largest changes of %d paths.", maxChanges, len(report.Changes))
	}

	type step struct {
		parent int32
		name   string
	}
	child := map[step]int32{}
	for i, name := range p.overview.Nodes.Name {
		child[step{p.overview.Nodes.Parent[i], p.names[name]}] = int32(i)
	}
	for _, from := range report.Changes[:min(len(report.Changes), maxChanges)] {
		c, path := newChange(from), from.Path()
		c.Under = shortPath(path[:len(path)-1])
		for _, name := range path {
			node, ok := child[step{c.Node, name}]
			if !ok {
				c.Node = -1
				break
			}
			c.Node = node
		}
		d.Changes = append(d.Changes, c)
	}
}

func newChange(c *diff.Change) change {
	pair := func(before, after float64) (both [2]float64) {
		for i, v := range [2]float64{before, after} {
			both[i] = labels.Unknown
			if !math.IsNaN(v) {
				both[i] = math.Round(v)
			}
		}
		return both
	}
	cause := string(c.Cause)
	if c.Detail != "" {
		cause += " (" + strings.ReplaceAll(c.Detail, "_", " ") + ")"
	}
	return change{
		Name: shown(c.Name), Node: -1, Status: string(c.Status), Cause: cause,
		Delta: math.Trunc(c.Delta), AtLeast: [2]bool{c.Old.AtLeast, c.New.AtLeast},
		Running: c.Running, Count: pair(c.Old.Count, c.New.Count),
		Wall: pair(c.Old.Wall, c.New.Wall), Self: pair(c.Old.Self, c.New.Self),
		CPU: pair(c.Old.CPU, c.New.CPU), SelfCPU: pair(c.Old.SelfCPU, c.New.SelfCPU),
	}
}

// shortPath joins names, less the middle of a long path.
func shortPath(names []string) string {
	if n := len(names); n > 7 {
		names = slices.Concat(names[:2], []string{"(" + strconv.Itoa(n-6) + " more)"}, names[n-4:])
	}
	return pretty.Text(strings.Join(names, " › "))
}
