package gotrace_test

import (
	"bytes"
	"runtime/trace"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/gotrace"
	"github.com/timingview/timingview/timing/tree"
)

// traced returns the execution trace of a function.
func traced(t testing.TB, work func()) []byte {
	t.Helper()
	var buf bytes.Buffer
	require.NoError(t, trace.Start(&buf))
	work()
	trace.Stop()
	return buf.Bytes()
}

func open(t testing.TB, data []byte) labels.Source {
	t.Helper()
	src, err := gotrace.Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return src
}

// fold returns the tree of src, after checking its events.
func fold(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	c := &checker{t: t, open: map[labels.SpanID]bool{}, stacks: map[*labels.Track][]labels.SpanID{}}
	require.NoError(t, src.Replay(c))
	for id, open := range c.open {
		require.False(t, open, "span %d never ends", id)
	}
	return c.Finish(src.Info())
}

// A checker is a fold that holds a source to the rules of events and metrics.
type checker struct {
	tree.Fold
	t      testing.TB
	open   map[labels.SpanID]bool
	stacks map[*labels.Track][]labels.SpanID
}

func (c *checker) Begin(sp *labels.Span) {
	_, seen := c.open[sp.ID]
	require.False(c.t, seen, "span id %d is used twice", sp.ID)
	c.open[sp.ID] = true
	if !sp.Track.Loose {
		c.stacks[sp.Track] = append(c.stacks[sp.Track], sp.ID)
	}
}

func (c *checker) End(sp *labels.Span) {
	require.True(c.t, c.open[sp.ID], "span %d is not open", sp.ID)
	c.open[sp.ID] = false
	if stack := c.stacks[sp.Track]; !sp.Track.Loose {
		require.True(c.t, stack[len(stack)-1] == sp.ID, "span %d is not innermost", sp.ID)
		c.stacks[sp.Track] = stack[:len(stack)-1]
	}
	require.True(c.t, 0 <= sp.Self && sp.Self <= sp.Wall)
	if v := sp.Values; v != nil && v.Known.Has(labels.Running) {
		c.addsUp(sp.Wall, v.Total)
		c.addsUp(sp.Self, v.Self)
	}
	c.Fold.End(sp)
}

func (c *checker) addsUp(wall int64, v [labels.NumMetrics]int64) {
	var reasons int64
	for m := labels.Running; m < labels.NumMetrics; m++ {
		require.True(c.t, 0 <= v[m] && v[m] <= wall, "%v is %d of %d", m, v[m], wall)
		if m >= labels.BlockedChannel {
			reasons += v[m]
		}
	}
	require.Equal(c.t, v[labels.Blocked], reasons)
	require.Equal(c.t, wall, v[labels.Running]+v[labels.Runnable]+reasons+v[labels.Syscall])
}

// split maps metrics to nanoseconds, leaving out zeros.
type split map[labels.Metric]int64

func splitOf(n *tree.Node) (total, self split) {
	total, self = split{}, split{}
	for m := range labels.NumMetrics {
		stats, _ := n.Metric(m)
		if stats.Total != 0 {
			total[m] = stats.Total
		}
		if stats.Self != 0 {
			self[m] = stats.Self
		}
	}
	return total, self
}

func find(t testing.TB, tr *tree.Tree, path ...string) *tree.Node {
	t.Helper()
	n := tr.Find(path...)
	require.NotNil(t, n, "no node %q", path)
	return n
}

func totalOf(t testing.TB, tr *tree.Tree, path ...string) split {
	t.Helper()
	total, _ := splitOf(find(t, tr, path...))
	return total
}

func selfOf(t testing.TB, tr *tree.Tree, path ...string) split {
	t.Helper()
	_, self := splitOf(find(t, tr, path...))
	return self
}
