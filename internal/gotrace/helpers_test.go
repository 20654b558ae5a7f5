package gotrace_test

import (
	"bytes"
	"io"
	"net"
	"runtime/trace"
	"testing"

	"github.com/stretchr/testify/require"
	library "golang.org/x/exp/trace"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/labels"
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

// requireGoReads holds a trace to the library behind go tool trace.
func requireGoReads(t *testing.T, data []byte) {
	t.Helper()
	r, err := library.NewReader(bytes.NewReader(data))
	for err == nil {
		_, err = r.ReadEvent()
	}
	require.ErrorIs(t, err, io.EOF)
}

// fold returns the tree of src, after checking its events.
func fold(t testing.TB, src labels.Source) *tree.Tree {
	t.Helper()
	require.NoError(t, src.Replay(events.OnEnd(func(sp *labels.Span) {
		require.LessOrEqual(t, sp.Self, sp.Wall)
		if v := sp.Values; v != nil && v.Known.Has(labels.Running) {
			requireAddsUp(t, sp.Wall, v.Total)
			requireAddsUp(t, sp.Self, v.Self)
		}
	})))
	return eventtest.Fold(t, src)
}

func requireAddsUp(t testing.TB, wall int64, v [labels.NumMetrics]int64) {
	var reasons int64
	for m := range (labels.Scheduler.Metrics() | labels.Reasons.Metrics()).All() {
		require.True(t, 0 <= v[m] && v[m] <= wall, "%v is %d of %d", m, v[m], wall)
		if m.Group() == labels.Reasons {
			reasons += v[m]
		}
	}
	require.Equal(t, v[labels.Blocked], reasons)
	require.Equal(t, wall, v[labels.Running]+v[labels.Runnable]+reasons+v[labels.Syscall])
}

// split maps metrics to nanoseconds, leaving out zeros.
type split map[labels.Metric]int64

func splitOf(n *tree.Node) (total, self split) {
	total, self = split{}, split{}
	for m := range n.Metrics().All() {
		stats := n.Measure(m)
		if stats.Total.Int64() != 0 {
			total[m] = stats.Total.Int64()
		}
		if stats.Self.Int64() != 0 {
			self[m] = stats.Self.Int64()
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

// connect returns the two ends of a connection on loopback.
func connect(t *testing.T) (client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err = net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	return client, server
}
