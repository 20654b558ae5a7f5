package pretty

import (
	"cmp"
	"fmt"
	"io"
	"maps"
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

func noteCost(b *strings.Builder, t *tree.Tree) {
	type load struct{ cost, wall int64 }
	// A label can pass 10% only if one of its nodes does, and few do.
	suspects := map[string]load{}
	var all time.Duration
	for n := range t.All() {
		cost := t.Cost(&n.Stats)
		all += cost
		if int64(cost) > n.Wall/10 {
			suspects[n.Name] = load{}
		}
	}
	for n := range t.All() {
		if l, ok := suspects[n.Name]; ok {
			suspects[n.Name] = load{l.cost + int64(t.Cost(&n.Stats)), l.wall + n.Wall}
		}
	}
	maps.DeleteFunc(suspects, func(_ string, l load) bool { return l.cost <= l.wall/10 })

	fmt.Fprintf(b, "note: recording cost about %dns a span", t.Info.SpanCost.Nanoseconds())
	if t.Info.LongSpanCost > t.Info.SpanCost {
		fmt.Fprintf(b, " (%dns over 1us)", t.Info.LongSpanCost.Nanoseconds())
	}
	fmt.Fprintf(b, ", %s in all; nothing is subtracted\n", Duration(all))
	if len(suspects) == 0 {
		return
	}
	names := slices.SortedFunc(maps.Keys(suspects), func(x, y string) int {
		return cmp.Or(cmp.Compare(suspects[y].cost, suspects[x].cost), cmp.Compare(x, y))
	})
	var list []string
	for _, name := range names[:min(len(names), costlyNamed)] {
		l := suspects[name]
		list = append(list, label(name)+" ("+percent(min(l.cost, max(l.wall, 1)), max(l.wall, 1))+")")
	}
	if rest := len(names) - len(list); rest > 0 {
		list = append(list, fmt.Sprintf("and %d more", rest))
	}
	fmt.Fprintf(b, "note: recording is over 10%% of the time of: %s\n", strings.Join(list, ", "))
}
