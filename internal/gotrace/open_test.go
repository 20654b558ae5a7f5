package gotrace_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime/trace"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/internal/gotrace"
	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/labels"
)

func TestRegionsAreSplit(t *testing.T) {
	s := newScript()
	s.at(100).begin("outer").at(110).syscall().at(130).event(evSyscallEnd)
	s.at(200).begin("inner").at(210).block("chan receive").at(510).wake(1).at(550).run(1)
	s.at(600).end("inner").at(700).end("outer")
	tr := fold(t, open(t, s.bytes()))

	assert.Equal(t, scriptStart, tr.Info.Start)
	assert.False(t, find(t, tr, "outer").HasCPU())
	assert.Equal(t, split{
		labels.Running: 240, labels.Runnable: 40, labels.Syscall: 20,
		labels.Blocked: 300, labels.BlockedChannel: 300,
	}, totalOf(t, tr, "outer"))
	assert.Equal(t, split{labels.Running: 180, labels.Syscall: 20}, selfOf(t, tr, "outer"))
	assert.Equal(t, totalOf(t, tr, "outer", "inner"), selfOf(t, tr, "outer", "inner"))
	assert.Empty(t, tr.Notes())
}

func TestReasons(t *testing.T) {
	for reason, metric := range map[string]labels.Metric{
		"chan send": labels.BlockedChannel, "select": labels.BlockedSelect,
		"sync": labels.BlockedMutex, "network": labels.BlockedNetwork,
		"sleep": labels.BlockedSleep, "wait until GC ends": labels.BlockedGC,
		"preempted": labels.BlockedGC, "sync.(*Cond).Wait": labels.BlockedOther,
	} {
		s := newScript().at(10).begin("r").at(20).block(reason).at(90).wake(1).at(95).run(1).at(99).end("r")
		assert.EqualValues(t, 70, totalOf(t, fold(t, open(t, s.bytes())), "r")[metric], reason)
	}
}

func TestWaitGroupIsNoMutex(t *testing.T) {
	steadytest.Retry(t, func(claim *assert.Assertions, _ int) {
		var wg sync.WaitGroup
		tr := fold(t, open(t, traced(t, func() {
			wg.Go(func() { time.Sleep(100 * time.Millisecond) })
			trace.WithRegion(t.Context(), "wait", wg.Wait)
		})))
		assert.Zero(t, totalOf(t, tr, "wait")[labels.BlockedMutex])
		claim.Positive(totalOf(t, tr, "wait")[labels.BlockedOther])
	})
}

// collection has goroutine 1 collect from 1000 to 2150, while 2 is runnable and
// 3 is asleep.
func collection() *script {
	s := newScript().at(10).create(2).at(20).create(3).at(30).yield()
	s.at(40).run(3).at(100).begin("asleep").at(110).block("sleep")
	s.at(120).run(2).at(200).begin("held").at(210).yield()
	s.at(220).run(1).at(300).begin("alloc")
	s.at(1000).event(evGCBegin, 1, 0).at(1100).pause("GC sweep termination").at(1200).event(evPauseEnd)
	s.at(1300).event(evAssistBegin, 0).at(1400).block("GC mark assist wait for work")
	s.at(1500).wake(1).at(1550).run(1).at(1700).event(evAssistEnd)
	s.at(2000).pause("GC mark termination").at(2100).event(evGCEnd, 2).at(2150).event(evPauseEnd)
	s.at(2200).event(evSweepBegin, 0).at(2230).event(evSweepEnd, 0, 0)
	s.at(2300).end("alloc").at(2310).pause("read mem stats").at(2320).event(evPauseEnd).at(2330).yield()
	s.at(2400).run(2).at(2500).end("held").at(2510).exit()
	return s.at(2600).wake(3).at(2610).run(3).at(2700).end("asleep")
}

func TestCollector(t *testing.T) {
	tr := fold(t, open(t, collection().bytes()))
	assert.Equal(t, split{
		labels.Running: 1850, labels.Runnable: 50, labels.Blocked: 100, labels.BlockedGC: 100,
		labels.GCAssist: 400, labels.GCPause: 250,
	}, totalOf(t, tr, "alloc"))
	assert.Equal(t, split{labels.Running: 110, labels.Runnable: 2190, labels.GCPause: 260}, totalOf(t, tr, "held"))
	assert.Zero(t, totalOf(t, tr, "asleep")[labels.GCPause])

	assert.EqualValues(t, 1150, find(t, tr, "GC cycle").Wall)
	assert.EqualValues(t, 10, find(t, tr, "stop-the-world (read mem stats)").Wall)
	for name, wall := range map[string]int64{
		"GC concurrent mark phase": 1100, "GC mark assist": 400, "GC incremental sweep": 30,
		"stop-the-world (GC sweep termination)": 100, "stop-the-world (GC mark termination)": 150,
	} {
		assert.Equal(t, wall, find(t, tr, "GC cycle", name).Wall, name)
	}
}

func TestCycleUnderWayAtTheStart(t *testing.T) {
	s := newScript().at(10).event(evGCActive, 1).at(20).event(evAssistBegin, 0).at(50).event(evAssistEnd)
	tr := fold(t, open(t, s.at(60).event(evGCEnd, 2).bytes()))
	assert.Zero(t, find(t, tr, "GC cycle").Count)
	assert.EqualValues(t, 30, find(t, tr, "GC cycle", "GC mark assist").Wall)
	assert.Empty(t, tr.Notes())
}

func TestAssistAfterAGapIsOfNoEarlierCycle(t *testing.T) {
	s := newScript().at(10).event(evGCBegin, 1, 0).at(20).event(evGCEnd, 2)
	s.bytes()
	s.generation++
	s.at(1000).startGeneration().event(evGCActive, 9).at(1020).event(evAssistBegin, 0).at(1050).event(evAssistEnd)
	all := spans(t, open(t, s.bytes()))
	require.Len(t, all, 3)
	assert.EqualValues(t, 30, all[2].Wall)
	assert.Zero(t, all[2].Parent)
}

func TestTasks(t *testing.T) {
	s := newScript().at(10).create(2).at(100).task(1, 0, "request")
	s.at(200).beginIn(1, "a").at(210).yield()
	s.at(220).run(2).at(300).beginIn(1, "b").at(400).endIn(1, "b")
	s.at(450).task(2, 1, "audit").at(460).exit()
	s.at(470).run(1).at(500).endIn(1, "a").at(600).endTask(1).at(610).endTask(1)
	s.at(700).beginIn(1, "late").at(710).endIn(1, "late").at(900).endTask(2)
	tr := fold(t, open(t, s.bytes()))

	request := find(t, tr, "request")
	assert.EqualValues(t, []int64{1, 500, 100}, []int64{request.Count, request.Wall, request.Self})
	assert.EqualValues(t, 300, find(t, tr, "request", "a").Wall)
	assert.EqualValues(t, 450, find(t, tr, "request", "audit").Wall)
	assert.EqualValues(t, 10, find(t, tr, "late").Wall)
}

func TestUnpairedRegions(t *testing.T) {
	s := newScript().at(10).end("early").at(20).create(2).at(30).begin("open").at(40).yield()
	s.at(50).run(2).at(60).begin("left").at(70).exit()
	assert.ElementsMatch(t, []labels.Note{
		{Text: "spans began before the execution trace, and were left out", Name: "early", Count: 1},
		{Text: "spans were still open", Name: "open", Count: 1},
		{Text: "spans were ended by force", Name: "left", Count: 1},
	}, eventtest.Bare(fold(t, open(t, s.bytes())).Notes()))
}

func TestMisnestedRegionKeepsWhatCameBefore(t *testing.T) {
	s := newScript().at(10).begin("job").at(20).begin("load").at(50).end("load").at(60).end("load")
	tr := fold(t, open(t, s.bytes()))
	assert.EqualValues(t, 30, tr.Total("load"))
	assert.Equal(t, "load", tr.Notes()[0].Name)
}

func TestNestingPastTheCap(t *testing.T) {
	const depth, past = caps.MaxDepth + 500, 500
	s := newScript()
	for i := range uint64(depth) {
		s.at(10 + i).begin("r")
	}
	for i := range uint64(depth) {
		s.at(10 + depth + i).end("r")
	}
	rows := fold(t, open(t, s.bytes())).Flat()
	require.Len(t, rows, 2)
	assert.EqualValues(t, 2*depth-1, rows[0].Wall)
	assert.EqualValues(t, []int64{past, 2*past - 1}, []int64{rows[1].Count, rows[1].Wall})
}

type markNames struct {
	labels.Discard
	paths *labels.Paths
	names []string
}

func (m *markNames) Event(e labels.Event) {
	if mark, ok := e.Detail.(*labels.Mark); ok {
		m.names = append(m.names, mark.Name)
	}
}

func TestLogsAreMarks(t *testing.T) {
	s := newScript().log("file", "a.go").log("", "decoded")
	for i := range 1000 {
		s.log("", strconv.Itoa(i))
	}
	src := open(t, s.bytes())
	marks := markNames{paths: src.Info().Paths}
	require.NoError(t, src.Replay(&marks))
	assert.Equal(t, []string{"file", "decoded"}, marks.names[:2])
	assert.Equal(t, []string{"997", labels.Overflow, labels.Overflow}, marks.names[999:])
}

func twoGenerations() (data []byte, firstEnd int) {
	s := newScript().at(10).begin("long").at(20).begin("first").at(30).end("first")
	firstEnd = len(s.bytes())
	s.at(100).startGeneration().at(110).begin("second").at(120).end("second").at(130).end("long")
	return s.bytes(), firstEnd
}

func TestCutAtEveryByte(t *testing.T) {
	data, firstEnd := twoGenerations()
	for size := range len(data) + 1 {
		src, err := gotrace.Open(bytes.NewReader(data), int64(size))
		if size < firstEnd {
			require.Error(t, err, "size %d", size)
			continue
		}
		require.NoError(t, err, "size %d", size)
		tr := fold(t, src)
		assert.EqualValues(t, 10, tr.Total("first"))
		switch size {
		case len(data):
			assert.EqualValues(t, 120, tr.Total("long"))
			assert.Empty(t, tr.Notes())
		case firstEnd:
			assert.EqualValues(t, 1, find(t, tr, "long").Flagged(labels.Open))
		default:
			assert.Contains(t, tr.Notes()[0].Text, "ends early: it is cut short", "size %d", size)
		}
	}
}

func TestRefusals(t *testing.T) {
	const header = "go 1.26 trace\x00\x00\x00"
	emptyBatches := string(bytes.Repeat([]byte{evBatch, 1, 0, 1, 0}, 1_000_000))
	for _, c := range [][2]string{
		{"", "not a Go execution trace"},
		{"go 1.26.0\n", "not a Go execution trace"},
		{header, "cut short"},
		{"go 1.99 trace\x00\x00\x00", "unsupported trace version go 1.99"},
		{header + "text", "no batch of events"},
		{header + "\x01\x01\x00\x01\xff\xff\xff\x7f", "bad header"},
		{header + emptyBatches, "more than 100000 small batches"},
	} {
		_, err := gotrace.Open(bytes.NewReader([]byte(c[0])), int64(len(c[0])))
		assert.ErrorContains(t, err, c[1])
	}
}

type failingReader struct {
	io.ReaderAt
	err error
}

func (r *failingReader) ReadAt(p []byte, off int64) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	return r.ReaderAt.ReadAt(p, off)
}

func TestReadErrorIsNoNote(t *testing.T) {
	data, _ := twoGenerations()
	r := &failingReader{ReaderAt: bytes.NewReader(data)}
	src, err := gotrace.Open(r, int64(len(data)))
	require.NoError(t, err)
	r.err = errors.New("disk failed")
	assert.ErrorIs(t, src.Replay(labels.Discard{}), r.err)
}

func TestReplayRepeats(t *testing.T) {
	data := traced(t, func() {
		for range 50 {
			ctx, _ := trace.NewTask(context.Background(), "task")
			go trace.StartRegion(ctx, "open")
		}
	})
	src := open(t, data)
	assert.Equal(t, spans(t, src), spans(t, src))
	assert.Equal(t, src.Info().ID, open(t, data).Info().ID)
}

type spanList struct {
	labels.Discard
	list []labels.Span
}

func (s *spanList) End(sp *labels.Span) { s.list = append(s.list, sp.Clone()) }

func spans(t *testing.T, src labels.Source) []labels.Span {
	var s spanList
	require.NoError(t, src.Replay(&s))
	return s.list
}

func FuzzOpen(f *testing.F) {
	data, _ := twoGenerations()
	f.Add(data)
	f.Add(collection().bytes())
	f.Add(traced(f, func() { trace.WithRegion(f.Context(), "r", func() { <-time.After(time.Millisecond) }) }))
	f.Add(newScript().task(1, 0, "t").task(2, 1, "u").beginIn(2, "r").log("a", "b").endTask(1).bytes())
	f.Add([]byte("go 1.21 trace\x00\x00\x00\x41\x00\x01\x02\x64\x45\x01\x00\x8d\x06\x01\x01\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if src, err := gotrace.Open(bytes.NewReader(data), int64(len(data))); err == nil {
			fold(t, src)
			why(t, src, ".*")
			_, _ = gotrace.Extract(io.Discard, src, 0, 100)
		}
		r := newRecording()
		r.loose(1, 0, "span", 1, 10, 120, 110)
		why(t, r.join(data), "span")
		fold(t, r.join(data))
	})
}

// A chainKeeper keeps the step before each wait, with the length that its chain had then.
type chainKeeper struct {
	labels.Discard
	lengths map[*labels.Wait]int
}

func (chainKeeper) WantsCode() bool { return true }

func (k chainKeeper) Event(e labels.Event) {
	if w, ok := e.Detail.(*labels.Wait); ok {
		for step := w.Earlier; step != nil && k.lengths[step] == 0; step = step.Earlier {
			k.lengths[step] = chainLength(step)
		}
	}
}

func chainLength(w *labels.Wait) (steps int) {
	for ; w != nil; w = w.Earlier {
		steps++
	}
	return steps
}

func TestLongChainsAreBoundedAndNeverChange(t *testing.T) {
	// Goroutines take turns in pairs, and the second of each pair wakes the next pair.
	const goroutines = 6
	s := newScript()
	later := func() *script { return s.at(s.now + 50_000) }
	for g := uint64(2); g <= goroutines; g++ {
		later().create(g)
	}
	for g := uint64(1); g < goroutines; g++ {
		later().begin("r").block("chan receive").run(g + 1)
	}
	later().begin("r")
	for range 100 {
		for g := uint64(1); g <= goroutines; g += 2 {
			later().wake(g).wake(g + 1).block("chan receive")
			later().run(g).block("chan receive").run(g + 1)
		}
	}
	k := chainKeeper{lengths: map[*labels.Wait]int{}}
	require.NoError(t, open(t, s.bytes()).Replay(k))
	longest := 0
	for w, length := range k.lengths {
		require.Equal(t, length, chainLength(w))
		longest = max(longest, length)
	}
	assert.True(t, 8 <= longest && longest <= 16, "the longest has %d steps", longest)
}
