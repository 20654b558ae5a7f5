package timing_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/store"
)

type streamWriter func([]byte) (int, error)

func (w streamWriter) Write(b []byte) (int, error) { return w(b) }

func limitStreams(t *testing.T, backlog int, patience time.Duration) {
	oldBacklog, oldPatience := store.MaxBacklog, store.Patience
	store.MaxBacklog, store.Patience = backlog, patience
	t.Cleanup(func() { store.MaxBacklog, store.Patience = oldBacklog, oldPatience })
}

func TestStreamCountsWhatASlowWriterMisses(t *testing.T) {
	limitStreams(t, 100<<10, time.Minute)
	var out bytes.Buffer
	turns := make(chan struct{})
	rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
		<-turns
		return out.Write(b)
	}))
	track := rec.WallTrack("main")
	root := track.Begin("root")
	for round := range 12 {
		// Some of these begin in a gap and end after it, at depths that a chunk
		// restates and that it does not.
		outer := track.Begin("outer")
		for range 2 * round {
			track.Begin("nested")
		}
		mixedSpans(rec, track, 8000)
		select {
		case turns <- struct{}{}:
		case <-time.After(time.Second):
		}
		mixedSpans(rec, track, 2000)
		outer.End()
	}
	root.End()
	close(turns)
	require.ErrorContains(t, rec.Close(), "too slow")

	got := fold(t, parse(t, out.Bytes()))
	dropped := noteSum(got, "spans were dropped")
	require.Positive(t, dropped)
	require.Equal(t, countAll(rec.Snapshot()), countAll(got)+dropped)
	require.EqualValues(t, 1, countAt(got, "root"))
	requireOnlyNotes(t, got, "too slow", "by force", "still open")
}

func TestStreamGivesUpOnAStuckWriter(t *testing.T) {
	limitStreams(t, 100<<10, 50*time.Millisecond)
	var calls atomic.Int32
	entered, release := make(chan struct{}), make(chan struct{})
	rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
		if calls.Add(1) == 1 {
			close(entered)
		}
		<-release
		return len(b), nil
	}))
	<-entered
	spin(rec.WallTrack("main"), "work", 200_000)
	require.ErrorContains(t, rec.Close(), "stuck")
	require.EqualValues(t, 200_000, countAll(rec.Snapshot()))
	close(release)
	require.Never(t, func() bool { return calls.Load() > 1 }, 50*time.Millisecond, 5*time.Millisecond,
		"the writer is left alone after Close")
}

func TestStreamSurvivesABadWriter(t *testing.T) {
	for want, write := range map[string]streamWriter{
		"no space":               func([]byte) (int, error) { return 0, errors.New("no space") },
		"panicked: on purpose":   func([]byte) (int, error) { panic("on purpose") },
		io.ErrShortWrite.Error(): func(b []byte) (int, error) { return len(b) - 1, nil },
	} {
		calls := 0
		rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
			calls++
			return write(b)
		}))
		spin(rec.WallTrack("main"), "work", 100_000)
		require.ErrorContains(t, rec.Close(), want)
		require.EqualValues(t, 100_000, countAll(rec.Snapshot()))
		require.Equal(t, 1, calls)
	}
}

func TestStreamSendsEventsBeforeClose(t *testing.T) {
	writes := make(chan []byte, 100)
	rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
		writes <- bytes.Clone(b)
		return len(b), nil
	}))
	track := rec.WallTrack("main")
	track.Begin("waiting")
	for sent := <-writes; countAt(fold(t, parse(t, sent)), "waiting") == 0; {
		sent = append(sent, <-writes...)
	}
	track.Close()
	require.NoError(t, rec.Close())
}

func TestAStreamFromOutsideABubbleClosesWithin(t *testing.T) {
	var out bytes.Buffer
	rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
		time.Sleep(20 * time.Millisecond)
		return out.Write(b)
	}))
	synctest.Test(t, func(t *testing.T) {
		spin(rec.WallTrack("main"), "work", 1)
		require.NoError(t, rec.Close())
	})
	require.EqualValues(t, 1, countAt(fold(t, parse(t, out.Bytes())), "work"))
}

func TestALossIsReportedAfterAnotherError(t *testing.T) {
	rec := timing.Stream(streamWriter(func([]byte) (int, error) { return 0, errors.New("no space") }),
		timing.WithRing(smallestRing), timing.WithScheduler())
	for cause, kind := range map[string]string{
		"WithRing": "option-refused", "WithScheduler": "option-refused", "no space": "write-failed",
	} {
		require.ErrorContains(t, rec.Close(), cause)
		said := slices.DeleteFunc(rec.Snapshot().Notes(), func(n labels.Note) bool { return !strings.Contains(n.Text, cause) })
		require.Len(t, said, 1, cause)
		require.Equal(t, kind, said[0].Kind)
	}
}

func TestStreamGivesUpOnAWriterThatTrickles(t *testing.T) {
	limitStreams(t, 64<<20, 100*time.Millisecond)
	var written atomic.Int64
	rec := timing.Stream(streamWriter(func(b []byte) (int, error) {
		time.Sleep(50 * time.Millisecond)
		written.Add(1)
		return len(b), nil
	}))
	track, padding := rec.WallTrack("main"), labels.String("padding", string(make([]byte, 4000)))
	for range 5000 { // 15 s of writing
		track.Begin("work", padding).End()
	}
	require.ErrorContains(t, rec.Close(), "too slow")
	require.Less(t, written.Load(), int64(200))
}
