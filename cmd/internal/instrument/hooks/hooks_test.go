package hooks

import (
	"bytes"
	"go/build"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
)

func runtimeFiles(t *testing.T) (paths []string) {
	p, err := build.Import("runtime", "", 0)
	if err != nil {
		t.Skip(err) // as in a test that was built with -trimpath
	}
	for _, name := range p.GoFiles {
		paths = append(paths, filepath.Join(p.Dir, name))
	}
	return paths
}

func TestNoLineMoves(t *testing.T) {
	changed, err := Apply(runtimeFiles(t))
	require.NoError(t, err)
	require.NotEmpty(t, changed)
	for _, f := range changed {
		original, err := os.ReadFile(f.Path)
		require.NoError(t, err)
		edited, err := source.Parse(f.Path, f.Edited())
		require.NoError(t, err)
		assert.Len(t, edited.Syntax.Decls, len(f.Syntax.Decls))
		assert.Equal(t, bytes.Count(original, []byte("\n"))+1, bytes.Count(f.Edited(), []byte("\n")), f.Path)
	}
}

func TestAMissingPlaceChangesNothing(t *testing.T) {
	for _, c := range []struct{ file, old, renamed, place string }{
		{"proc.go", "func dropg(", "func dropGoroutine(", "func dropg"},
		{"coro.go", "gogo(&gnext.sched)", "resume(gnext)", "the gogo of coroswitch_m"},
		{"runtime2.go", "type m struct", "type thread struct", "type m struct"},
	} {
		paths := runtimeFiles(t)
		for i, path := range paths {
			if filepath.Base(path) == c.file {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				paths[i] = filepath.Join(t.TempDir(), c.file)
				require.NoError(t, os.WriteFile(paths[i], bytes.ReplaceAll(text, []byte(c.old), []byte(c.renamed)), 0o600))
			}
		}
		changed, err := Apply(paths)
		assert.EqualError(t, err, "cannot find "+c.place)
		assert.Empty(t, changed)
	}
}
