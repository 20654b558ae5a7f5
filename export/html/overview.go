package html

import (
	"fmt"
	"strconv"
	"time"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// An overview is what the page needs before it can show anything. Its shape is
// repeated as types in assets/data.js.
type overview struct {
	Title   string      `json:"title"`
	Facts   [][2]string `json:"facts"`
	Notes   []string    `json:"notes"`
	LeftOut []string    `json:"leftOut"`
	Names   []string    `json:"names"`
	Nodes   nodes       `json:"nodes"`
	Bands   []*band     `json:"bands"`
	Start   int64       `json:"start"`
	End     int64       `json:"end"`
	Diff    *comparison `json:"diff,omitempty"`

	Metric   string `json:"metric"`   // what labels and their spans are ranked by
	Inverted bool   `json:"inverted"` // a node's children are its callers
	Runs     int    `json:"runs"`     // that are added up
}

func (p *page) listTimeline() {
	t := &p.timeline
	p.overview.Bands, p.rows = t.layout()
	if t.start > t.end {
		return
	}
	// A float64 holds every nanosecond of 104 days, but not of a calendar.
	if max(t.start, -t.start) > 1<<50 {
		p.origin = t.start
	}
	p.overview.Start, p.overview.End = t.start-p.origin, t.end-p.origin
	if t.grain > 0 {
		p.leftOut("The timeline merges neighbouring spans that together take up to %s.",
			pretty.Duration(time.Duration(t.grain)))
	}
	if t.undrawn > 0 {
		p.leftOut("The timeline lacks %d spans and marks. Of those that found no row among its first %d, "+
			"it draws only the longest %d.", t.undrawn, maxLanes, maxRescued)
	}
	if t.bare > 0 {
		p.leftOut("The timeline lacks the attributes of %d spans. Each label's slowest spans have theirs.", t.bare)
	}
}

func (p *page) leftOut(format string, args ...any) {
	p.overview.LeftOut = append(p.overview.LeftOut, fmt.Sprintf(format, args...))
}

func (p *page) listFacts(t *tree.Tree) {
	fact := func(name, value string, known bool) {
		if known {
			p.overview.Facts = append(p.overview.Facts, [2]string{name, pretty.Text(value)})
		}
	}
	info := t.Info
	fact("format", info.Format, info.Format != "")
	fact("program", info.Program, info.Program != "")
	fact("process", strconv.Itoa(info.PID), info.PID != 0)
	fact("started", info.Start.UTC().Format(time.RFC3339), !info.Start.IsZero())
	fact("wall clock", info.WallClock, info.WallClock != "")
	fact("cpu clock", info.CPUClock, info.CPUClock != "")
	fact("cost of a span", info.SpanCost.String(), info.SpanCost != 0)
	p.overview.Metric, p.overview.Inverted, p.overview.Runs = p.filter.Metric.String(), p.filter.Invert, 1
	if p.runs != nil {
		p.overview.Runs = len(p.runs.runs)
	}
	p.overview.Notes = report.Basics(t) // heavy paths have a tag instead
}
