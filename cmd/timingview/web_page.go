package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/html"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/query"
)

// pageFlags are what the page takes, whether it is served or exported.
type pageFlags struct{ base string }

func addPageFlags(cmd *cobra.Command) *pageFlags {
	p := new(pageFlags)
	cmd.Flags().StringVar(&p.base, "base", "", "open the page on a diff against this older `trace`, or folder of runs")
	return p
}

// open opens the named traces and folders as they are now. census, if not nil, is told
// what the filter leaves of them.
func (p *pageFlags) open(a *app, names []string, filter query.Options, census *report.Census) (s html.Snapshot, err error) {
	s.Title, s.Filter = titleOf(names[0]), filter
	if len(names) > 1 {
		s.Title += fmt.Sprintf(" and %d more", len(names)-1)
	}
	watched := names
	if p.base != "" {
		watched = append([]string{p.base}, names...)
	}
	// A change while they are being read must count as one.
	changed := watch(watched)
	if p.base != "" {
		if err := p.compare(a, names, &s.Options); err != nil {
			return s, err
		}
	}
	var runs []html.Run
	runs, s.Close, err = a.openRuns(names, filter)
	if err != nil {
		return s, err
	}
	s.Source, s.Outdated = html.Join(runs...), changed
	if changed != nil && s.Source.Info().State == labels.Recording {
		// A recorder's stores to its file change neither its size nor its time.
		s.Outdated = func() bool { return true }
	}
	if census == nil {
		return s, nil
	}
	if filtered := query.Filter(s.Source, filter); filtered == s.Source && len(runs) == 1 {
		s.Source = census.Tap(s.Source) // which spares a reading
	} else if err = census.Read(filtered); err != nil {
		s.Close()
	}
	return s, err
}

// openRuns is like batch.openAll, but leaves the traces open until closeAll is called.
func (a *app) openRuns(names []string, filter query.Options) (runs []html.Run, closeAll func(), err error) {
	b, err := a.newBatch(names, &filter, withAttrs)
	if err != nil {
		return nil, nil, err
	}
	var files []*input.File
	closeAll = func() {
		for _, f := range files {
			f.Close()
		}
	}
	titles := map[string]int{}
	err = b.open(func(c *candidate, f *input.File, turn func() error) error {
		err := turn()
		title := titleOf(c.name)
		titles[title]++
		if titles[title] > 1 {
			title += fmt.Sprintf(" (%d)", titles[title])
		}
		files, runs = append(files, f), append(runs, html.Run{Name: title, Source: f})
		return err
	})
	if err != nil {
		closeAll()
	}
	return runs, closeAll, err
}

// watch returns a function that reports whether some traces may have changed since the
// call. It returns nil if one can be read only once, as a pipe can.
func watch(names []string) func() bool {
	before, remote := statAll(names), false
	for _, name := range names {
		info, err := os.Stat(name)
		if name == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return nil
		}
		remote = remote || err != nil // a URL, or else it will not open
	}
	return func() bool {
		return remote || !slices.EqualFunc(before, statAll(names), func(a, b os.FileInfo) bool {
			return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
		})
	}
}

// statAll describes the files that some names stand for, less those that are not there.
func statAll(names []string) (infos []os.FileInfo) {
	all, _ := candidates(names) // opening them reports the error
	for _, c := range all {
		if info, err := os.Stat(c.name); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}

// compare gives o the diff, and the notes on the base, which would otherwise
// reach only the terminal and not those who are sent the page.
func (p *pageFlags) compare(a *app, names []string, o *html.Options) error {
	if len(names) > 1 || names[0] == "-" || o.Filter.Invert {
		return errors.New("--base compares with one trace or one folder of runs, " +
			"and takes neither standard input for that nor --invert")
	}
	options := diff.Options{Metric: o.Filter.Metric}
	sides, err := a.readSides(p.base, names[0], o.Filter, options)
	if err != nil {
		return err
	}
	o.Diff, o.Base = options.Compare(sides[0].runs, sides[1].runs), titleOf(p.base)
	if o.Base == o.Title {
		o.Base = "old " + o.Base
	}
	if runs := len(sides[1].runs); runs > 1 {
		o.Notes = append(o.Notes, fmt.Sprintf("views other than the diff add up all %d new runs", runs))
	}
	advice := diffView{Report: o.Diff}
	advice.advise()
	for _, note := range advice.notes {
		o.Notes = append(o.Notes, "timingview diff: "+pretty.Text(note))
	}
	for _, note := range sides[0].notes {
		o.Notes = append(o.Notes, o.Base+": "+note)
	}
	return nil
}

// titleOf names a trace. A page is passed around, so it gets neither a file's
// folder nor a URL's password and query.
func titleOf(name string) string {
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		return u.Host
	}
	if name == "-" {
		return "standard input"
	}
	return filepath.Base(name)
}
