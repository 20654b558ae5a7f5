package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/bench"
	"github.com/timingview/timingview/export/chrome"
	"github.com/timingview/timingview/export/folded"
	"github.com/timingview/timingview/export/html"
	"github.com/timingview/timingview/export/pprof"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
	"github.com/timingview/timingview/timing/tracefile"
)

// An exporter is one run of the export command.
type exporter struct {
	*app
	files  []string
	filter *query.Options
	output string
	value  string
	otlp   otlpFlags
	page   *pageFlags

	census   report.Census
	sumsOnly bool          // the format has no place for marks and gauges
	summed   string        // what the format sums, if some spans may lack it
	unseen   []labels.Note // of what is written, but a viewer will not show
}

// An exportFormat is one value of --format.
type exportFormat struct {
	name     string
	write    func(*exporter, io.Writer) error
	readable bool     // fit for a terminal
	own      []string // the flags that only this format takes
	refused  []string // the filters that make no sense for it
}

var exportFormats = []exportFormat{
	{name: "otlp", write: (*exporter).otlpJSON, own: otlpFlagNames, refused: []string{"invert", "fold-recursion", "by-track"}},
	{name: "pprof", write: (*exporter).pprof},
	{name: "chrome", write: (*exporter).chrome, refused: []string{"invert", "fold-recursion"}},
	{name: "folded", write: (*exporter).folded, readable: true, own: []string{"value"}},
	{name: "bench", write: (*exporter).bench, readable: true, refused: []string{"invert"}},
	{name: "html", write: (*exporter).html, own: []string{"base"}},
	{name: "bin", write: (*exporter).bin},
	{name: "gotrace", write: (*exporter).gotrace, refused: []string{
		"focus", "ignore", "depth", "min-share", "metric", "split", "by-track", "fold-recursion", "invert",
	}},
}

func newExportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --format FORMAT [-o OUT] [flags] FILE...",
		Short: "Send a trace to Jaeger, or write it for pprof, Perfetto and other tools",
		Long: `Send a trace to Jaeger, or write it for another tool.

  otlp    OpenTelemetry: sent to --endpoint, or with -o written as OTLP JSON
  pprof   a profile for go tool pprof: calls, cpu, wall, off_cpu and any counters
  chrome  Chrome Trace Event JSON, for Perfetto and speedscope
  folded  folded stacks, for flame graph tools
  bench   the Go benchmark format, for benchstat; each trace is one run
  html    one page that works offline
  bin     a trace.bin
  gotrace the execution trace that timing.WithScheduler stored, for go tool trace

An output file is complete or absent, and never replaces an input. Sending obeys
OTEL_EXPORTER_OTLP_*, OTEL_SERVICE_NAME, OTEL_RESOURCE_ATTRIBUTES and TRACEPARENT,
and exits with 2 unless every span is accepted.`,
		Example: `  timingview export --format otlp --endpoint http://localhost:4318 trace.bin
  timingview export --format pprof -o trace.pb.gz trace.bin
  timingview export --format chrome -o trace.json --focus gc trace.bin
  timingview export --format folded --value off_cpu trace.bin | flamegraph.pl > waits.svg`,
		Args: needFiles,
	}
	e, flags, format := &exporter{app: a, filter: addFilters(cmd), page: addPageFlags(cmd)}, cmd.Flags(), new(choice)
	for _, f := range exportFormats {
		format.choices = append(format.choices, f.name)
	}
	flags.Var(format, "format", "the `name` of a format above")
	complete(cmd, "format", format.choices...)
	flags.StringVarP(&e.output, "output", "o", "-", "the `file` to write; - is standard output")
	flags.StringVar(&e.value, "value", "wall", "for folded: the `name` of the value, such as cpu, off_cpu, calls or cycles")
	values := []string{"wall", "cpu", "off_cpu", "calls"}
	for m := range (^labels.Clocks.Metrics()).All() {
		values = append(values, m.String())
	}
	complete(cmd, "value", values...)
	e.otlp.add(cmd)

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		i := slices.Index(format.choices, format.value)
		if i < 0 {
			return usageError(cmd, errors.New("choose --format "+format.Type()))
		}
		f := &exportFormats[i]
		if err := errors.Join(f.checkFlags(cmd), checkNames(args)); err != nil {
			return usageError(cmd, err)
		}
		e.files, e.summed, e.census.OnlyUnusual = args, "wall", true
		e.otlp.noteFilters(cmd)
		defer e.printNotes()
		if f.name == "otlp" && !flags.Changed("output") {
			return e.otlpSend()
		}
		return a.writeOutput(e.output, e.inputs(), f, func(w io.Writer) error { return f.write(e, w) })
	}
	return cmd
}

func (f *exportFormat) checkFlags(cmd *cobra.Command) error {
	changed, refused := cmd.Flags().Changed, slices.Clone(f.refused)
	for _, other := range exportFormats {
		if other.name != f.name {
			refused = append(refused, other.own...)
		}
	}
	if i := slices.IndexFunc(refused, changed); i >= 0 {
		return fmt.Errorf("--%s does not apply to --format %s", refused[i], f.name)
	}
	if changed("output") && (changed("endpoint") || changed("protocol")) {
		return errors.New("-o writes a file, and --endpoint and --protocol send: choose one")
	}
	return nil
}

// inputs returns the name of everything that the export may read.
func (e *exporter) inputs() []string {
	names := append(slices.Clone(e.files), e.page.base)
	for _, name := range names {
		entries, _ := os.ReadDir(name) // it fails for all but a folder of runs
		for _, entry := range entries {
			names = append(names, filepath.Join(name, entry.Name()))
		}
	}
	return names
}

// wantSums prepares for a format that holds sums by path, and no single events. summed
// is the value that some spans may lack.
func (e *exporter) wantSums(summed string) {
	e.filter.Deduct, e.sumsOnly, e.summed = true, true, summed
	if m, ok := labels.MetricNamed(strings.TrimPrefix(summed, "off_")); ok {
		e.census.Metric = m
	}
}

func (e *exporter) pprof(w io.Writer) error {
	e.wantSums("cpu")
	return e.read(e.files, e.filter, withoutAttrs, func(src labels.Source) error { return pprof.WriteSource(w, e.census.Tap(src)) })
}

func (e *exporter) folded(w io.Writer) error {
	e.wantSums(e.value)
	return e.read(e.files, e.filter, withoutAttrs, func(src labels.Source) error {
		return folded.WriteSource(w, e.census.Tap(src), e.value)
	})
}

func (e *exporter) bench(w io.Writer) error {
	e.wantSums("wall")
	return e.readEach(e.files, e.filter, withoutAttrs, func(_ *candidate, src labels.Source, turn func() error) error {
		if err := turn(); err != nil {
			return err
		}
		return bench.WriteSource(w, e.census.Tap(src))
	})
}

func (e *exporter) chrome(w io.Writer) error {
	return e.read(e.files, e.filter, withAttrs, func(src labels.Source) (err error) {
		e.unseen, err = chrome.WriteWithNotes(w, e.census.Tap(src))
		return err
	})
}

func (e *exporter) html(w io.Writer) error {
	census := &e.census
	if e.page.base != "" {
		census = nil // comparing prints the notes of both sides
	}
	snapshot, err := e.page.open(e.app, e.files, *e.filter, census)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return html.Write(w, snapshot.Source, snapshot.Options)
}

func (e *exporter) bin(w io.Writer) error {
	return e.read(e.files, e.filter, withAttrs, func(src labels.Source) error { return tracefile.Write(w, e.census.Tap(src)) })
}
