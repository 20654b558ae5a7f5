package html

import (
	"cmp"
	"strings"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

const slowestKept = 10

// slowest is a sink that keeps the spans of some labels that have most of a metric.
type slowest struct {
	labels.Discard
	byLabel[events.Slowest[slowSpan]]
	metric labels.Metric
	runs   *joined
}

type slowSpan struct {
	labels.Span
	run *Run
}

func (p *page) newSlowest(names ...string) *slowest {
	return &slowest{byLabel: newByLabel[events.Slowest[slowSpan]](p.spans, names), metric: p.filter.Metric, runs: p.runs}
}

func (l *slowest) End(s *labels.Span) {
	list, total := l.at(s.Path), s.Total(l.metric)
	if list == nil || !list.Admits(total) {
		return
	}
	list.Limit, list.Tie = slowestKept, earlier
	if kept := list.Offer(total, &slowSpan{*s, l.runs.replaying()}); kept != nil {
		kept.Span = s.Clone()
	}
}

func earlier(a, b *slowSpan) int { return cmp.Compare(a.Start, b.Start) }

// An occurrence is one of a label's slowest spans. Its text is that of "timingview slowest".
type occurrence struct {
	// These say where it is on the timeline. Row is -1 if it is not there.
	Row   int   `json:"row"`
	Start int64 `json:"start"`
	End   int64 `json:"end"`

	Wall    string      `json:"wall"`
	CPU     string      `json:"cpu"`
	Remarks string      `json:"remarks"`
	At      string      `json:"at"` // from the start of its run
	Track   string      `json:"track"`
	Run     string      `json:"run,omitempty"`
	Cut     bool        `json:"cut"`
	Attrs   [][2]string `json:"attrs"`
}

func (p *page) occurrences(spans []slowSpan) ([]occurrence, error) {
	lines, err := linesOf(spans)
	if err != nil {
		return nil, err
	}
	list := make([]occurrence, len(spans))
	for i, s := range spans {
		b, at := new(bar), s.Start
		b.setSpan(&s.Span)
		o := occurrence{
			Row: p.rowOf(b, s.Track), Start: b.start - p.origin, End: b.end - p.origin,
			Track: pretty.Text(s.Track.Name), Cut: p.flagsOf(&s.Span)&spanCut != 0, Attrs: pairs(s.Attrs),
		}
		if s.run != nil {
			o.Run, at = shown(s.run.Name), at-p.runs.startOf(s.run)
		}
		times, remarks, _ := strings.Cut(lines[i], " ")
		o.CPU, o.Wall, _ = strings.Cut(times, "/")
		o.Remarks, o.At = strings.Trim(remarks, "[]"), pretty.Duration(time.Duration(at))
		list[i] = o
	}
	return list, nil
}

// linesOf returns what a dump says of each span after its name: "cpu/wall [remarks]".
func linesOf(spans []slowSpan) ([]string, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	const name = "span"
	log, track := events.NewLog(labels.Info{}), new(labels.Track)
	for i, slow := range spans {
		s, id := slow.Span, labels.SpanID(i+1)
		s.ID, s.Root, s.Parent, s.Depth, s.Track, s.Start = id, id, 0, 0, track, int64(i)
		s.Path, s.Attrs, s.Flags = log.Info().Paths.Child(labels.Root, name), nil, s.Flags&(labels.Open|labels.Forced)
		log.Begin(&s)
		log.End(&s)
	}
	var dump strings.Builder
	err := pretty.Each(&dump, log)
	return strings.Split(strings.ReplaceAll(dump.String(), name+" ", ""), "\n"), err
}

func pairs(attrs labels.Attrs) [][2]string {
	list := [][2]string{}
	for a := range attrs.All() {
		list = append(list, [2]string{pretty.Text(a.Key), pretty.Text(a.Text())})
	}
	return list
}
