package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/explain"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
)

// maxListed is the most spans and marks of a subtree that are printed one by
// one, unless all are asked for.
const maxListed = 10_000

// maxInherited is how many attributes of the nearest ancestors a heading shows.
const maxInherited = 8

func (s *slowest) print(w io.Writer, l *listing) error {
	if l.text != nil {
		_, err := l.text.WriteTo(w)
		return err
	}
	heading := report.Path(l.Path) + " at " + pretty.Duration(time.Duration(l.Span.Start))
	if name := l.Span.Track.Name; name != "" {
		heading += " on " + name
	}
	if s.several() {
		heading += " in " + l.file
	}
	var inherited []string
	for _, outer := range l.Ancestors {
		for a := range outer.Attrs.All() {
			inherited = append(inherited, a.Key+"="+a.Text())
		}
	}
	if len(inherited) > 0 {
		heading += ", within " + strings.Join(inherited[max(len(inherited)-maxInherited, 0):], " ")
	}
	fmt.Fprintln(w, pretty.Text(heading))
	if err := s.subtree(w, query.Filter(l.Source, s.shape)); err != nil {
		return err
	}
	return printLines(w, &l.Occurrence)
}

func (s *slowest) subtree(w io.Writer, src labels.Source) error {
	var style []pretty.Option
	if s.color {
		style = append(style, pretty.WithColor())
	}
	var c report.Census
	if err := c.Read(src); err != nil {
		return err
	}
	t, lines := c.Tree, c.Marks
	for n := range t.All() {
		lines += n.Count
	}
	if s.each || lines <= maxListed {
		return pretty.Each(w, src, style...)
	}
	// The root's own line has its attributes.
	root := events.NewLog(src.Info())
	err := src.Replay(events.OnEnd(func(span *labels.Span) {
		if span.Parent == 0 {
			root.Begin(span)
			root.End(span)
		}
	}))
	if err != nil {
		return err
	}
	if err := pretty.Each(w, root, style...); err != nil {
		return err
	}
	var dump strings.Builder
	if err := pretty.Dump(&dump, t, style...); err != nil {
		return err
	}
	_, below, _ := strings.Cut(dump.String(), "\n")
	_, err = fmt.Fprintf(w, "%s(%d spans and marks, summed by path; --each lists them)\n", below, lines)
	return err
}

// An occurrence is explained by the few lines that take at least this part of it.
const (
	partToExplain = 20
	maxExplained  = 5
	maxFunctions  = 3
)

// printLines prints the lines in which the spans of an occurrence waited long, or ran.
func printLines(w io.Writer, o *query.Occurrence) error {
	if !o.Info().HasCode {
		return nil
	}
	e, err := explain.Of(o, explain.Subject{Path: o.Path[len(o.Path)-1:], Total: true})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, line := range e.Waits[:min(len(e.Waits), maxExplained)] {
		if line.Wall < o.Span.Wall/partToExplain {
			break
		}
		text, chain := line.Label+" waited "+report.Duration(line.Wall), report.Chain(&line.Longest)
		switch line.Longest.Metric {
		case labels.GCAssist:
			text = line.Label + " assisted the collector for " + report.Duration(line.Wall)
		case labels.BlockedGC:
			text += " for the collector"
		}
		text += " at " + report.Line(line.Longest.At)
		if line.Count > 1 {
			text += fmt.Sprintf(" (%d times, the longest %s)", line.Count, report.Duration(line.Longest.Wall))
		}
		fmt.Fprintln(out, "*", pretty.Text(text))
		for _, step := range chain {
			fmt.Fprintln(out, "   ", pretty.Text(step))
		}
	}
	for _, f := range e.Functions[:min(len(e.Functions), maxFunctions)] {
		if line, _ := f.At.Line(); f.Count >= e.Samples/partToExplain {
			text := fmt.Sprintf("%d of %d CPU samples in %s", f.Count, e.Samples, line.ShortFunc())
			if line.File != "" {
				text += fmt.Sprintf(", %d of them at %s", f.Lines[0].Count, report.Line(f.At))
			}
			fmt.Fprintln(out, "*", pretty.Text(text))
		}
	}
	return out.Flush()
}
