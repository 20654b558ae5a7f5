package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/timingview/timingview/export/otlp"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/query"
)

type otlpFlags struct {
	endpoint, protocol  string
	maxSpans, maxTraces uint
	filters             string // as they were given
}

var otlpFlagNames = []string{"endpoint", "protocol", "max-spans", "max-traces"}

func (f *otlpFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.endpoint, "endpoint", "",
		"for otlp: the receiver's base `URL`, or for grpc HOST:PORT (default $OTEL_EXPORTER_OTLP_ENDPOINT, or http://localhost:4318)")
	flags.StringVar(&f.protocol, "protocol", "",
		"for otlp: the `name` http/protobuf, http/json or grpc (default $OTEL_EXPORTER_OTLP_PROTOCOL, or the first)")
	complete(cmd, "protocol", "http/protobuf", "http/json", "grpc")
	flags.UintVar(&f.maxSpans, "max-spans", otlp.DefaultMaxSpans,
		"for otlp: keep the longest spans of a trace with more than `N`, and sum the rest; 0 sends all")
	flags.UintVar(&f.maxTraces, "max-traces", otlp.DefaultMaxTraces,
		"for otlp: send only the `N` slowest root spans of each file; 0 sends all")
}

func (f *otlpFlags) options(files []string) otlp.Options {
	limit := func(n uint) int { return cmp.Or(int(min(n, math.MaxInt)), otlp.All) }
	o := otlp.Options{
		Endpoint: f.endpoint, Protocol: f.protocol, MaxSpans: limit(f.maxSpans), MaxTraces: limit(f.maxTraces),
	}
	// Unlike the present, a file's date is the same when it is sent again.
	all, _ := candidates(files) // reading them has reported any error
	for _, c := range all {
		if info, err := os.Stat(c.name); err == nil && info.Mode().IsRegular() && info.ModTime().After(o.End) {
			o.End = info.ModTime()
		}
	}
	return o
}

// noteFilters remembers the flags that change a trace's spans.
func (f *otlpFlags) noteFilters(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "format" && flag.Name != "output" && !slices.Contains(otlpFlagNames, flag.Name) {
			f.filters += fmt.Sprintf("%s=%q ", flag.Name, flag.Value)
		}
	})
}

// A filtered source has an id for each set of filters. OpenTelemetry's ids derive from
// it, and a backend must not take a span that a filter changed for the original.
type filtered struct {
	labels.Source
	filters string
}

func (f filtered) Info() labels.Info {
	info := f.Source.Info()
	if f.filters != "" && info.ID != [16]byte{} {
		sum := sha256.Sum256(append(info.ID[:], f.filters...))
		info.ID = [16]byte(sum[:])
	}
	return info
}

// readApart opens every trace as a source of its own, so that a recording's ids do
// not depend on the files beside it.
func (e *exporter) readApart(use func([]labels.Source) error) error {
	b, err := e.newBatch(e.files, e.filter, withAttrs)
	if err != nil {
		return err
	}
	return b.openAll(func(sources []labels.Source) error {
		for i, src := range sources {
			sources[i] = e.census.Tap(filtered{query.Filter(src, *e.filter), e.otlp.filters})
		}
		return use(sources)
	})
}

func (e *exporter) otlpSend() error {
	return e.readApart(func(sources []labels.Source) error {
		r, err := otlp.Send(context.Background(), e.otlp.options(e.files), sources...)
		if r.Accepted == 0 && err != nil {
			return err
		}
		e.summarize(e.stdout, "sent", r)
		for _, t := range r.Slowest {
			fmt.Fprintf(e.stdout, "%s %10s  %s\n", t.ID, pretty.Duration(t.Wall), pretty.Text(t.Name))
		}
		if more := r.Traces - int64(len(r.Slowest)); more > 0 {
			fmt.Fprintf(e.stdout, "and %s\n", counted(more, "faster trace"))
		}
		return err
	})
}

func (e *exporter) otlpJSON(w io.Writer) error {
	return e.readApart(func(sources []labels.Source) error {
		r, err := otlp.WriteJSON(context.Background(), w, e.otlp.options(e.files), sources...)
		if err == nil {
			e.summarize(e.stderr, "wrote", r)
		}
		return err
	})
}

func (e *exporter) summarize(w io.Writer, verb string, r otlp.Report) {
	fmt.Fprintf(w, "%s %s in %s\n", verb, counted(r.Accepted, "span"), counted(r.Traces, "trace"))
	if r.Summed > 0 {
		fmt.Fprintf(w, "summed %s into %s\n", counted(r.Summed, "span"), counted(r.Counted, "counted span"))
	}
	e.app.printNotes("", r.Notes)
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
