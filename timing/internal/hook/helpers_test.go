package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/hook"
	"github.com/timingview/timingview/timing/tracefile"
	"github.com/timingview/timingview/timing/tree"
)

// These tests need a build with hooks. The command's tests make one, as does
//
//	timingview test ./timing/internal/hook
func needHooks(t *testing.T) {
	if !hook.On {
		t.Skip(`needs "timingview test"`)
	}
}

// newDefault returns a recorder of a file, which is the default until the test ends.
func newDefault(t *testing.T, opts ...timing.Option) *timing.Recorder {
	needHooks(t)
	rec, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"), opts...)
	require.NoError(t, err)
	timing.SetDefault(rec)
	t.Cleanup(func() {
		timing.SetDefault(nil)
		rec.Close()
	})
	return rec
}

// finish closes a recorder, and returns the tree of its file. That must be the recorder's own.
func finish(t *testing.T, rec *timing.Recorder) *tree.Tree {
	require.NoError(t, rec.Close())
	f, err := os.Open(rec.Path())
	require.NoError(t, err)
	defer f.Close()
	stat, err := f.Stat()
	require.NoError(t, err)
	file, err := tracefile.Open(f, stat.Size())
	require.NoError(t, err)
	read := eventtest.Fold(t, file)
	require.Equal(t, allocations(rec.Snapshot()), allocations(read))
	return read
}

// allocations gives each path's "self/total" objects and bytes, or "-".
func allocations(t *tree.Tree) map[string]string {
	found := map[string]string{}
	var visit func(path []string, nodes []*tree.Node)
	visit = func(path []string, nodes []*tree.Node) {
		for _, n := range nodes {
			path := append(path, n.Name)
			objects, bytes := n.Measure(labels.Allocs), n.Measure(labels.AllocBytes)
			text := fmt.Sprintf("%v/%v %v/%v", objects.Self.Low, objects.Total.Low, bytes.Self.Low, bytes.Total.Low)
			if objects.Count < n.Count {
				text = "-"
			}
			found[strings.Join(path, ">")] = text
			visit(path, n.Children())
		}
	}
	visit(nil, t.Roots)
	return found
}

//go:noinline
func newObject() *[64]byte { return new([64]byte) }

// allocate makes objects of 64 bytes.
func allocate(objects int) {
	for range objects {
		newObject()
	}
}
