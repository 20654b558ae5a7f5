package pretty_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// A trace is built span by span, so that it can hold what no recorder would write.
type trace struct {
	*events.Log
	track *labels.Track
}

func newTrace(info labels.Info) trace {
	return trace{events.NewLog(info), &labels.Track{ID: 1, Name: "worker"}}
}

func (tr trace) path(names string) (id labels.PathID) {
	for name := range strings.SplitSeq(names, "/") {
		id = tr.Info().Paths.Child(id, name)
	}
	return id
}

// add records a span of one iteration that, unless s says otherwise, is all self time.
func (tr trace) add(path string, s labels.Span) {
	s.Path, s.Track, s.Iterations = tr.path(path), tr.track, max(s.Iterations, 1)
	if s.Self == 0 {
		s.Self, s.SelfCPU = s.Wall, s.CPU
	}
	tr.Begin(&s)
	tr.End(&s)
}

func (tr trace) tree(t testing.TB) *tree.Tree {
	folded, err := tree.Of(tr)
	require.NoError(t, err)
	return folded
}

func values(totals map[labels.Metric]int64) *labels.Values {
	var v labels.Values
	for m, total := range totals {
		v.Set(m, total, total)
	}
	return &v
}

// printed returns what a report writes, after a newline so that expected text lines up.
func printed(t *testing.T, report func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, report(&b))
	return "\n" + b.String()
}
