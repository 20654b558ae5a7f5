//go:build linux || darwin || freebsd

package arch

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPublishingSurvivesTruncationAtAnyMoment(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "mapped"))
	require.NoError(t, err)
	defer f.Close()
	size := os.Getpagesize()
	require.NoError(t, f.Truncate(int64(size)))
	b, err := syscall.Mmap(int(f.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	require.NoError(t, err)
	defer func() { require.NoError(t, syscall.Munmap(b)) }()
	publish := func() {
		Publish32((*[4]byte)(b), 1)
		Publish64((*[8]byte)(b[8:]), 2)
	}

	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		defer done.Store(true)
		for range 500 {
			assert.NoError(t, f.Truncate(0))
			assert.NoError(t, f.Truncate(int64(size)))
		}
	})
	for !done.Load() {
		Guard(b, publish)
	}
	wg.Wait()
	require.True(t, Guard(b, publish))
	require.Equal(t, []byte{1, 0, 0, 0, 0, 0, 0, 0, 2}, b[:9])
}
