package live

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/timingtest"
	"github.com/timingview/timingview/timing/tree"
)

const dump = `vm >=5.000ms/>=12.000ms [open]
    gc 4.000ms/4.000ms x2
    <b>read >=1000.000us/>=8.000ms [open]
`

// program records on a fake clock, and leaves two spans open.
func program(t *testing.T, rec *timing.Recorder, clk *timingtest.Clock) {
	track := rec.Track("main")
	t.Cleanup(func() {
		track.Close()
		assert.NoError(t, rec.Close())
	})
	track.Begin("vm")
	for range 2 {
		s := track.Begin("gc")
		clk.Run(2 * time.Millisecond)
		s.End()
	}
	track.Begin("<b>read", labels.String("file", "a.lua"))
	clk.Run(time.Millisecond)
	clk.Wait(7 * time.Millisecond)
}

func running(t *testing.T) *timing.Recorder {
	clk := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clk))
	program(t, rec, clk)
	return rec
}

func serve(t *testing.T, rec *timing.Recorder) (base string) {
	mux := http.NewServeMux()
	mux.Handle("/debug/timing/", Handler(rec))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/debug/timing"
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

func TestReports(t *testing.T) {
	h := Handler(running(t))
	w := get(h, "/any/prefix/")
	assert.Equal(t, dump+"note: 1 span was still open: vm\nnote: 1 span was still open: <b>read\n", w.Body.String())
	assert.Equal(t, text, w.Header().Get("Content-Type"))
	assert.Equal(t, "nosniff", w.Header().Get("X-Content-Type-Options"))
	assert.Equal(t, w.Body, get(http.StripPrefix("/p/", h), "/p/").Body)

	var rows []struct {
		Path string
		Wall int64 `json:"wall_ns"`
	}
	require.NoError(t, json.Unmarshal(get(h, "/tree.json").Body.Bytes(), &rows))
	require.Len(t, rows, 3)
	assert.Equal(t, "vm/gc", rows[1].Path)
	assert.EqualValues(t, 4e6, rows[1].Wall)

	open := get(h, "/p/open").Body.String()
	assert.Contains(t, open, "<b>read >=1000.000us/>=8.000ms [open]")
	assert.NotContains(t, open, "gc")

	for _, name := range []string{"trace.bin", "pprof", "pprof?seconds=0.001"} {
		assert.Equal(t, http.StatusOK, get(h, "/"+name).Code)
	}
	assert.Equal(t, w.Body, get(h, "/").Body, "no request changed anything")
}

func TestTimingviewReadsTheBase(t *testing.T) {
	clk := timingtest.NewClock()
	inFile, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"), timing.WithClock(clk))
	require.NoError(t, err)
	program(t, inFile, clk)
	for _, rec := range []*timing.Recorder{running(t), inFile} {
		base := serve(t, rec)
		for _, address := range []string{base, base + "/", base + "/trace.bin"} {
			f, err := input.Open(address, input.Options{})
			require.NoError(t, err)
			got, err := tree.Of(f)
			require.NoError(t, errors.Join(err, f.Close()))
			var printed strings.Builder
			require.NoError(t, pretty.Dump(&printed, got))
			assert.Equal(t, dump, printed.String())
		}
	}
}

func TestGoToolPprof(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("go is not on PATH")
	}
	address := serve(t, running(t)) + "/pprof"
	top := func(args ...string) (string, error) {
		cmd := exec.Command("go", append([]string{"tool", "pprof", "-top"}, args...)...)
		cmd.Env = append(os.Environ(), "PPROF_TMPDIR="+t.TempDir())
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := top(address)
	require.NoError(t, err, out)
	assert.Regexp(t, `8ms +66.67% +66.67% +8ms +66.67% +<b>read\n +4ms .* gc\n +0 .* 12ms +100% +vm\n`, out)

	out, err = top("-seconds", "1", address)
	require.NoError(t, err, out)
	assert.NotContains(t, out, " gc\n", "nothing ran in the window")

	out, err = top(address + "?seconds=9999")
	require.Error(t, err)
	assert.Contains(t, out, "at most 3600")
}

func TestWindowsDoNotDisturbEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clk := timingtest.NewClock()
		rec := timing.New(timing.WithClock(clk))
		defer rec.Close()
		track := rec.WallTrack("main")
		defer track.Close()
		work := func() {
			s := track.Begin("work")
			clk.Run(time.Millisecond)
			s.End()
		}
		work()
		var scrapers sync.WaitGroup
		for target, calls := range map[string]int64{"/pprof?seconds=2.5": 2, "/pprof?seconds=4.5": 4} {
			scrapers.Go(func() {
				p, err := profile.Parse(get(Handler(rec), target).Body)
				if assert.NoError(t, err) && assert.Len(t, p.Sample, 1) {
					assert.Equal(t, []int64{calls, calls * 1e6}, p.Sample[0].Value)
				}
			})
		}
		for range 6 {
			time.Sleep(time.Second)
			work()
		}
		scrapers.Wait()
		assert.EqualValues(t, 7, rec.Snapshot().Find("work").Count)
	})
}

// Continuous profilers file a profile under its time, and refuse an old one.
func TestProfilesAreDatedAsGosAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := timing.New()
		defer rec.Close()
		time.Sleep(2 * time.Hour)
		for target, window := range map[string]time.Duration{"/pprof": 0, "/pprof?seconds=15": 15 * time.Second} {
			asked := time.Now()
			p, err := profile.Parse(get(Handler(rec), target).Body)
			require.NoError(t, err)
			assert.Equal(t, asked.Add(window).UnixNano(), p.TimeNanos, target)
			assert.EqualValues(t, window, p.DurationNanos, target)
		}
	})
}

func TestWindowEndsWhenTheClientLeaves(t *testing.T) {
	h := Handler(running(t))
	ctx, leave := context.WithCancel(t.Context())
	leave()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/pprof?seconds=3600", nil))
	assert.Equal(t, http.StatusServiceUnavailable, w.Code)
}

func TestWindowOutlastsTheServersWriteTimeout(t *testing.T) {
	server := httptest.NewUnstartedServer(Handler(running(t)))
	server.Config.WriteTimeout = time.Second
	server.Start()
	defer server.Close()
	resp, err := http.Get(server.URL + "/pprof?seconds=1.1")
	require.NoError(t, err)
	defer resp.Body.Close()
	_, err = profile.Parse(resp.Body)
	assert.NoError(t, err)
}

func TestRefusals(t *testing.T) {
	h := Handler(running(t))
	for _, seconds := range []string{"", "0", "-1", "NaN", "Inf", "3601", "1s"} {
		assert.Equal(t, http.StatusBadRequest, get(h, "/pprof?seconds="+seconds).Code, seconds)
	}
	assert.Equal(t, http.StatusNotFound, get(h, "/trace.json").Code)
	assert.Equal(t, http.StatusServiceUnavailable, get(Handler(nil), "/").Code)
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
	assert.Equal(t, http.StatusMethodNotAllowed, w.Code)
}

func TestFailedReplyIsNotTakenForWhole(t *testing.T) {
	w := httptest.NewRecorder()
	send(w, binary, func(io.Writer) error { return io.ErrUnexpectedEOF })
	assert.Equal(t, http.StatusInternalServerError, w.Code)
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() {
		send(httptest.NewRecorder(), binary, func(w io.Writer) error {
			_, err := io.WriteString(w, "half")
			return errors.Join(err, io.ErrUnexpectedEOF)
		})
	})
}

// stuck is a client that has stopped reading.
type stuck struct {
	http.ResponseWriter
	writing, release chan struct{}
}

func (s stuck) Write([]byte) (int, error) {
	select {
	case s.writing <- struct{}{}:
	case <-s.release:
	}
	<-s.release
	return 0, io.ErrClosedPipe
}

func TestStuckClientStallsNothing(t *testing.T) {
	inFile, err := timing.Create(filepath.Join(t.TempDir(), "trace.bin"))
	require.NoError(t, err)
	for _, rec := range []*timing.Recorder{timing.New(), inFile} {
		track := rec.WallTrack("main")
		record := func() {
			for range 100_000 {
				track.Begin("work").End()
			}
		}
		record()
		client := stuck{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}
		var scraper sync.WaitGroup
		scraper.Go(func() { Handler(rec).ServeHTTP(client, httptest.NewRequest(http.MethodGet, "/trace.bin", nil)) })
		<-client.writing
		record()
		assert.EqualValues(t, 200_000, rec.Snapshot().Find("work").Count)
		track.Close()
		require.NoError(t, rec.Close())
		close(client.release)
		scraper.Wait()
	}
}
