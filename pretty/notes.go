package pretty

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// costlyNamed is how many labels the warning about the recorder's cost lists.
const costlyNamed = 10

// Notes prints what a reader of any report on t should know, a line each: what
// was repaired, dropped or capped; the process-wide gauges; what recording cost;
// and the labels where that cost is over 10% of the time.
func Notes(w io.Writer, t *tree.Tree) error {
	var b strings.Builder
	for _, n := range t.Notes() {
		fmt.Fprintf(&b, "note: %s\n", Note(n))
	}
	for _, g := range t.Gauges {
		fmt.Fprintf(&b, "note: process-wide %s: %s\n", Text(g.Name), Gauge(g))
	}
	if t.Info.SpanCost > 0 && len(t.Roots) > 0 {
		noteCost(&b, t)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// Note formats a note as "COUNT TEXT: NAME", less the parts that it lacks.
func Note(n labels.Note) string {
	text := n.Text
	if n.Count == 1 {
		text = cmp.Or(n.Singular, text)
	}
	if n.Count != 0 {
		text = count(n.Count) + " " + text
	}
	if n.Name != "" {
		text += ": " + n.Name
	}
	return Text(text)
}

// Gauge formats a gauge's last reading, and its highest if that differs.
func Gauge(g tree.Gauge) string {
	format := count
	switch {
	case strings.HasSuffix(g.Name, "_ns"):
		format = style{}.duration
	case strings.HasSuffix(g.Name, "_bytes") && g.Max >= 1e6:
		format = func(n int64) string { return fmt.Sprintf("%.1fMB", float64(n)/1e6) }
	}
	if g.Max == g.Last {
		return format(g.Last)
	}
	return format(g.Last) + " (max " + format(g.Max) + ")"
}

// A load is what recording one label cost, beside the time that the label took.
type load struct {
	name       string
	cost, wall int64
}

func (l load) heavy() bool { return l.cost > l.wall/10 }

// heavyLoads returns the labels whose cost is over 10%, costliest first.
func heavyLoads(t *tree.Tree) []load {
	// A label can be heavy only if one of its nodes is, and few are.
	var loads []load
	index := map[string]int{}
	for n := range t.All() {
		if !(load{cost: int64(t.Cost(&n.Stats)), wall: n.Wall}).heavy() {
			continue
		}
		if _, ok := index[n.Name]; !ok {
			index[n.Name] = len(loads)
			loads = append(loads, load{name: n.Name})
		}
	}
	for n := range t.All() {
		if i, ok := index[n.Name]; ok {
			loads[i].cost += int64(t.Cost(&n.Stats))
			loads[i].wall += n.Wall
		}
	}
	loads = slices.DeleteFunc(loads, func(l load) bool { return !l.heavy() })
	slices.SortStableFunc(loads, func(a, b load) int { return cmp.Compare(b.cost, a.cost) })
	return loads
}

func noteCost(b *strings.Builder, t *tree.Tree) {
	var all time.Duration
	for n := range t.All() {
		all += t.Cost(&n.Stats)
	}
	fmt.Fprintf(b, "note: recording cost about %dns a span", t.Info.SpanCost.Nanoseconds())
	if t.Info.LongSpanCost > t.Info.SpanCost {
		fmt.Fprintf(b, " (%dns over 1us)", t.Info.LongSpanCost.Nanoseconds())
	}
	fmt.Fprintf(b, ", %s for those shown; nothing is subtracted\n", Duration(all))

	loads := heavyLoads(t)
	if len(loads) == 0 {
		return
	}
	var list []string
	for _, l := range loads[:min(len(loads), costlyNamed)] {
		list = append(list, label(l.name)+" ("+percent(l.cost, max(l.wall, l.cost))+")")
	}
	if rest := len(loads) - len(list); rest > 0 {
		list = append(list, fmt.Sprintf("and %d more", rest))
	}
	fmt.Fprintf(b, "note: recording is over 10%% of the time of: %s\n", strings.Join(list, ", "))
}
