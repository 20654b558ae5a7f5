//go:build linux || darwin || freebsd

package timing_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/tree"
)

const faultRounds = 20_000

func TestLiveFileIsSpoiled(t *testing.T) {
	t.Parallel()
	other := create(t)
	mixedSpans(other, other.WallTrack("other"), 10*faultRounds)
	require.NoError(t, other.Close())
	otherTrace, err := os.ReadFile(other.Path())
	require.NoError(t, err)

	for name, spoil := range map[string]func(path string) error{
		"emptied": func(path string) error { return os.Truncate(path, 0) },
		"halved":  func(path string) error { return os.Truncate(path, size(t, path)/2) },
		"text":    func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("text"), 1<<20), 0o600) },
		"trace":   func(path string) error { return os.WriteFile(path, otherTrace, 0o600) },
		"removed": os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			eachFileKind(t, func(t *testing.T, kind string) {
				rec := create(t, fileOptions(kind)...)
				track := rec.Track("vm")
				defer track.Close()
				root := track.Begin("before")
				mixedSpans(rec, track, faultRounds)
				require.NoError(t, spoil(rec.Path()))
				mixedSpans(rec, track, faultRounds)
				root.End()
				require.False(t, debug.SetPanicOnFault(false), "the goroutine's setting is put back")

				got := rec.Snapshot()
				require.Contains(t, notes(got), "recording to "+rec.Path())
				if missing := 6*faultRounds + 1 - countAll(got); name == "removed" {
					require.Zero(t, missing)
				} else if missing != 0 {
					require.Positive(t, missing)
					require.Positive(t, noteSum(got, "were lost from the file"), notes(got))
				}
				requireGoesOn(t, rec, track)
			})
		})
	}
}

func TestAFailedFileIsReportedAfterAnotherError(t *testing.T) {
	rec := create(t)
	(*record.Recorder)(rec).Report(errors.New("a word that FromEnv refused"))
	require.NoError(t, os.Truncate(rec.Path(), 0))
	requireGoesOn(t, rec, rec.WallTrack("main"))
	require.ErrorContains(t, rec.Close(), "refused")
}

// requireGoesOn checks a recorder whose file has failed.
func requireGoesOn(t *testing.T, rec *timing.Recorder, track *timing.Track) {
	spin(track, "after", 1000)
	require.EqualValues(t, 1000, countAt(rec.Snapshot(), "after"))
	require.EqualValues(t, 1000, countAt(fileTreeOfMemory(t, rec), "after"))
	require.ErrorContains(t, rec.Close(), "recording to "+rec.Path())
	require.EqualValues(t, 1000, countAt(rec.Snapshot(), "after"))
}

func fileTreeOfMemory(t *testing.T, rec *timing.Recorder) *tree.Tree {
	got, err := tree.Of(written(t, rec))
	require.NoError(t, err)
	return got
}

func TestTruncationUnderBusyTracks(t *testing.T) {
	t.Parallel()
	for range scale(1, 30) {
		eachFileKind(t, func(t *testing.T, kind string) {
			rec := create(t, fileOptions(kind)...)
			var started, writers sync.WaitGroup
			for id := range 4 {
				started.Add(1)
				writers.Go(func() {
					track := rec.WallTrack("busy")
					defer track.Close()
					own := id%2 == 0
					debug.SetPanicOnFault(own)
					mixedSpans(rec, track, faultRounds/4)
					started.Done()
					mixedSpans(rec, track, faultRounds)
					if debug.SetPanicOnFault(false) != own {
						t.Error("the goroutine's setting was not put back")
					}
				})
			}
			started.Wait()
			require.NoError(t, os.Truncate(rec.Path(), 0))
			writers.Wait()
			require.LessOrEqual(t, countAll(rec.Snapshot()), int64(4*3*(faultRounds+faultRounds/4)))
			requireGoesOn(t, rec, rec.WallTrack("late"))
		})
	}
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	eachFileKind(t, func(t *testing.T, kind string) {
		out, err := fileChild(t, "limited", kind, tracePath(t)).CombinedOutput()
		require.NoError(t, err, "%s", out)
	})
}

func recordPastSizeLimit(t *testing.T, kind, path string) {
	var old unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &old))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &old)) }()
	rec, err := timing.Create(path, fileOptions(kind)...)
	require.NoError(t, err)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 200 << 10, Max: old.Max}))
	requireNothingLost(t, rec, unix.EFBIG)

	_, err = timing.Create(path+".2", timing.WithRing(smallestRing))
	require.ErrorIs(t, err, unix.EFBIG)
	require.NoFileExists(t, path+".2")
}

// requireNothingLost records until the disk refuses, and well past that.
func requireNothingLost(t *testing.T, rec *timing.Recorder, refusal error) {
	const rounds = 10 * faultRounds
	track := rec.WallTrack("vm")
	mixedSpans(rec, track, rounds)
	require.EqualValues(t, 3*rounds, countAll(rec.Snapshot()))
	requireGoesOn(t, rec, track)
	require.ErrorIs(t, rec.Close(), refusal)

	onDisk := fileTree(t, rec.Path())
	require.Positive(t, countAll(onDisk))
	require.Less(t, countAll(onDisk), int64(3*rounds))
	require.Contains(t, notes(onDisk), "could not go on writing")
	requireOnlyNotes(t, onDisk, "could not go on writing", "still open")
}

// The small disk is mounted in a namespace of the child's own, and goes with it.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	onSmallDisk := func(dir string, command ...string) *exec.Cmd {
		const script = `mount -t tmpfs -o size=1200k tmpfs "$0" && exec "$@"`
		return exec.Command("unshare", append([]string{"-rm", "sh", "-c", script, dir}, command...)...)
	}
	if out, err := onSmallDisk(t.TempDir(), "true").CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v %s", err, out)
	}
	eachFileKind(t, func(t *testing.T, kind string) {
		path := tracePath(t)
		child := fileChild(t, "tmpfs", kind, path)
		cmd := onSmallDisk(filepath.Dir(path), child.Args...)
		cmd.Env = child.Env
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	})
}

func recordOnFullDisk(t *testing.T, kind, path string) {
	rec, err := timing.Create(path, fileOptions(kind)...)
	require.NoError(t, err)
	if kind != "ring" {
		// A growing file leaves the program half of the disk.
		mixedSpans(rec, rec.WallTrack("vm"), 10*faultRounds)
		require.NoError(t, os.WriteFile(path+".own", make([]byte, 500<<10), 0o600))
		require.NoError(t, rec.Close())
		require.EqualValues(t, 30*faultRounds, countAll(fileTree(t, path)))
		require.Contains(t, notes(fileTree(t, path)), "leaves free on its disk")

		rec, err = timing.Create(path)
		require.NoError(t, err)
		require.ErrorIs(t, os.WriteFile(path+".filler", make([]byte, 1<<20), 0o600), unix.ENOSPC)
		requireNothingLost(t, rec, unix.ENOSPC)
		return
	}
	// A ring has its room from the start.
	require.ErrorIs(t, os.WriteFile(path+".filler", make([]byte, 1<<20), 0o600), unix.ENOSPC)
	mixedSpans(rec, rec.WallTrack("vm"), 5*faultRounds)
	require.NoError(t, rec.Close())
	require.EqualValues(t, 15*faultRounds, countAll(fileTree(t, path)))
	_, err = timing.Create(path + ".2")
	require.ErrorIs(t, err, unix.ENOSPC)
	require.NoFileExists(t, path+".2")
}
