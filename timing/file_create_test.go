//go:build linux || darwin || freebsd

package timing_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing"
)

// createWith returns an open recorder that holds one span.
func createWith(t *testing.T, path, name string) *timing.Recorder {
	t.Helper()
	rec, err := timing.Create(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = rec.Close() })
	spin(rec.WallTrack("main"), name, 1)
	return rec
}

func requireHolds(t *testing.T, path, name string) {
	t.Helper()
	got := fileTree(t, path)
	require.Equal(t, [2]int64{1, 1}, [2]int64{countAt(got, name), countAll(got)})
}

func TestCreateLeavesLiveFiles(t *testing.T) {
	path := tracePath(t)
	first := createWith(t, path, "first")
	second := createWith(t, path, "second")
	require.Equal(t, path, first.Path())
	require.Equal(t, fmt.Sprintf("trace.%d.bin", os.Getpid()), filepath.Base(second.Path()))
	require.NoError(t, second.Close())
	third := createWith(t, path, "third")
	requireHolds(t, path, "first")
	requireHolds(t, second.Path(), "second")
	requireHolds(t, third.Path(), "third")
}

func TestCreateKeepsCrashedFiles(t *testing.T) {
	crashed, err := os.ReadFile(createWith(t, tracePath(t), "evidence").Path())
	require.NoError(t, err)
	path := tracePath(t)
	for range 3 {
		require.NoError(t, os.WriteFile(path, crashed, 0o600))
		rec := createWith(t, path, "new")
		require.Equal(t, path, rec.Path())
		require.NoError(t, rec.Close())
	}
	kept, err := filepath.Glob(filepath.Join(filepath.Dir(path), "trace.unclosed-*.bin"))
	require.NoError(t, err)
	require.Len(t, kept, 3)
	for _, name := range kept {
		requireHolds(t, name, "evidence")
	}
}

func TestCreateReplacesAClosedFile(t *testing.T) {
	path := tracePath(t)
	old := createWith(t, path, "old")
	require.NoError(t, old.Close())
	require.NoError(t, os.Chmod(path, 0o600))
	beingRead := read(t, path)
	require.Equal(t, path, createWith(t, path, "new").Path())
	requireHolds(t, path, "new")
	require.EqualValues(t, 1, countAt(old.Snapshot(), "old"))
	require.EqualValues(t, 1, countAt(fold(t, beingRead), "old"))
	stat, err := os.Stat(path)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, stat.Mode().Perm())
}

func TestCreateRefuses(t *testing.T) {
	dir := t.TempDir()
	foreign, unread := filepath.Join(dir, "main.go"), filepath.Join(dir, "pipe")
	require.NoError(t, os.WriteFile(foreign, []byte("package main"), 0o600))
	require.NoError(t, unix.Mkfifo(unread, 0o600))
	for path, want := range map[string]string{
		foreign:                                "is not a trace.bin",
		dir:                                    "is a directory",
		filepath.Join(dir, "missing", "t.bin"): "no such file",
		unread:                                 unix.ENXIO.Error(),
	} {
		_, err := timing.Create(path)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, path)
	}
	require.EqualValues(t, len("package main"), size(t, foreign))

	path := tracePath(t)
	for _, bytes := range []int64{-1, 0, 1, smallestRing - 1, 4<<30 + 1} {
		_, err := timing.Create(path, timing.WithRing(bytes))
		require.ErrorContains(t, err, "from 1 MiB to 4 GiB")
		require.NoFileExists(t, path)
	}
	_, err := timing.Create(os.DevNull, timing.WithRing(smallestRing))
	require.ErrorContains(t, err, "needs a regular file")
}

func TestCreateFollowsASymlink(t *testing.T) {
	link, target := tracePath(t), tracePath(t)
	require.NoError(t, os.Symlink(target, link))
	for _, name := range []string{"while it dangles", "over a closed trace"} {
		require.NoError(t, createWith(t, link, name).Close())
		requireHolds(t, target, name)
		_, err := os.Readlink(link)
		require.NoError(t, err)
	}
}

func TestCreateOnAPipeOrDevice(t *testing.T) {
	require.NoError(t, createWith(t, os.DevNull, "nowhere").Close())

	path := tracePath(t)
	require.NoError(t, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	require.NoError(t, createWith(t, path, "piped").Close())
	b, err := io.ReadAll(pipe)
	require.NoError(t, err)
	got := fold(t, parse(t, b))
	require.EqualValues(t, 1, countAt(got, "piped"))
	require.Empty(t, got.Notes())
}

func TestConcurrentCreates(t *testing.T) {
	for round := range 10 {
		path := tracePath(t)
		if round%2 == 0 {
			require.NoError(t, createWith(t, path, "old").Close())
		}
		recorders := make([]*timing.Recorder, 8)
		var wg sync.WaitGroup
		for i := range recorders {
			wg.Go(func() {
				rec, err := timing.Create(path)
				assert.NoError(t, err)
				spin(rec.WallTrack("main"), fmt.Sprint(i), 1)
				recorders[i] = rec
			})
		}
		wg.Wait()
		for i, rec := range recorders {
			require.NoError(t, rec.Close())
			requireHolds(t, rec.Path(), fmt.Sprint(i))
		}
	}
}
