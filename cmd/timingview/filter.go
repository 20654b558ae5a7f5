package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

// addFilters gives cmd the flags that narrow or reshape a trace, which all
// reports and exports share.
func addFilters(cmd *cobra.Command) *query.Options {
	o, flags := new(query.Options), cmd.Flags()
	flags.StringArrayVar(&o.Focus, "focus", nil, "keep only what is under this `label`, a name or a regular expression")
	flags.StringArrayVar(&o.Ignore, "ignore", nil, "drop this `label`, a name or a regular expression, and what is under it")
	flags.IntVar(&o.Depth, "depth", 0, "keep only `N` levels")
	flags.Var((*percent)(&o.MinShare), "min-share", "keep only paths with this share of the wall time or --metric, such as 1%")
	flags.Var((*metric)(&o.Metric), "metric", "what to rank, share out and compare in place of wall time, such as cpu or alloc_bytes")
	complete(cmd, "metric", metricNames()...)
	flags.DurationVar(&o.From, "from", 0, "start this long into the trace, such as 1.5s")
	flags.Var((*windowEnd)(&o.To), "to", "stop this long into the trace")
	flags.Var((*splits)(&o.Split), "split", "split a label, a name or a regular expression, or all labels, by the values of an attribute")
	flags.BoolVar(&o.ByTrack, "by-track", false, "keep tracks of different names apart")
	flags.BoolVar(&o.FoldRecursion, "fold-recursion", false, "sum a label that is inside itself with its outer occurrence")
	flags.BoolVar(&o.Invert, "invert", false, "put each label at the top, or only those of --focus, and its callers under it")
	return o
}

// addFiltersBut is addFilters for a command in which some make no sense.
func addFiltersBut(cmd *cobra.Command, refused ...string) *query.Options {
	filter := addFilters(cmd)
	for _, name := range refused {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if i := slices.IndexFunc(refused, cmd.Flags().Changed); i >= 0 {
			return usageError(cmd, fmt.Errorf("--%s does not apply to %s", refused[i], cmd.Name()))
		}
		return nil
	}
	return filter
}

// windowEnd is the flag for query.Options.To, whose zero would mean the whole trace.
type windowEnd time.Duration

func (*windowEnd) String() string { return "" }
func (*windowEnd) Type() string   { return "duration" }

func (w *windowEnd) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err == nil && d == 0 {
		return errors.New("the time window is empty")
	}
	*w = windowEnd(d)
	return err
}

// metric is the flag for query.Options.Metric.
type metric labels.Metric

func (m *metric) String() string { return labels.Metric(*m).String() }
func (*metric) Type() string     { return "name" }

func (m *metric) Set(text string) error {
	named, ok := labels.MetricNamed(strings.TrimSuffix(text, "_ns"))
	if !ok {
		return fmt.Errorf("want one of %s", strings.Join(metricNames(), ", "))
	}
	*m = metric(named)
	return nil
}

func metricNames() (names []string) {
	for m := range labels.NumMetrics {
		names = append(names, m.String())
	}
	return names
}

// splits is the flag for query.Options.Split.
type splits map[string]string

func (*splits) String() string { return "" }
func (*splits) Type() string   { return "[LABEL=]KEY" }

func (s *splits) Set(text string) error {
	i := strings.LastIndexByte(text, '=')
	label, key := text[:max(i, 0)], text[i+1:]
	if key == "" {
		return errors.New("want an attribute's key, or LABEL=KEY")
	}
	if *s == nil {
		*s = splits{}
	}
	if earlier, ok := (*s)[label]; ok && earlier != key {
		return errors.New("a label can be split by only one attribute")
	}
	(*s)[label] = key
	return nil
}
