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
	"github.com/timingview/timingview/timing/tree"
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

func TestMoreTracesThanDescriptors(t *testing.T) {
	recording := samples(t)["trace.bin"]
	path := save(t, recording)
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: limit.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	files := make([]*input.File, 1000)
	for i := range files {
		f, err := input.Open(path, input.Options{})
		require.NoError(t, err)
		defer f.Close()
		files[i] = f
	}
	for _, f := range files {
		folded, err := tree.Of(f)
		require.NoError(t, err)
		assertWork(t, folded)
	}

	require.NoError(t, os.Rename(save(t, recording), path))
	_, err := tree.Of(files[0])
	assert.NoError(t, err)
	_, err = tree.Of(files[len(files)-1])
	assert.EqualError(t, err, path+": the file was replaced while it was being read")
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
