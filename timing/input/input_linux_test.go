package input_test

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/input"
)

func TestFIFO(t *testing.T) {
	for _, data := range samples(t) {
		path := filepath.Join(t.TempDir(), "fifo")
		require.NoError(t, syscall.Mkfifo(path, 0o600))
		written := make(chan error)
		go func() { written <- os.WriteFile(path, data, 0o600) }()
		assertWork(t, fold(t, path, input.Options{}))
		assert.NoError(t, <-written)
	}
}

func TestSpoolHasNoName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	f, err := input.Open("-", input.Options{Stdin: bytes.NewReader(samples(t)["Go"])})
	require.NoError(t, err)
	defer f.Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
