// Package live serves a running program's recorder over HTTP.
//
// Importing it registers nothing. Mount [Handler] under a prefix of your choice,
// which then serves:
//
//	PREFIX/           the dump, and its notes
//	PREFIX/tree.json  the tree, as "timingview tree --format json" prints it
//	PREFIX/open       the spans that are open right now
//	PREFIX/trace.bin  what the recorder holds; "timingview PREFIX" reads this
//	PREFIX/pprof      a profile of the whole run, or with ?seconds=N of the next N
//
// No request resets or changes anything. The handler checks no credentials, and
// shows every name and attribute: mount it where net/http/pprof would be safe.
package live

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/timingview/timingview/export/pprof"
	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
)

// maxWindow bounds how long a request keeps its first snapshot in memory.
const maxWindow = time.Hour

const (
	text   = "text/plain; charset=utf-8"
	binary = "application/octet-stream"
)

// Handler returns a handler for rec. It looks only at the last element of a
// request's path, so it needs no http.StripPrefix. If rec is nil, as
// [timing.FromEnv] may return, it answers that recording is off.
func Handler(rec *timing.Recorder) http.Handler { return handler{rec} }

type handler struct{ rec *timing.Recorder }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "only GET and HEAD are served", http.StatusMethodNotAllowed)
		return
	}
	if h.rec == nil {
		http.Error(w, "recording is off", http.StatusServiceUnavailable)
		return
	}
	switch _, name := path.Split(r.URL.Path); name {
	case "":
		send(w, text, func(w io.Writer) error {
			t := h.rec.Snapshot()
			return cmp.Or(pretty.Dump(w, t), pretty.Notes(w, t))
		})
	case "tree.json":
		send(w, "application/json", func(w io.Writer) error { return table.Tree(w, h.rec.Snapshot(), table.JSON) })
	case "open":
		send(w, text, func(w io.Writer) error { return pretty.Each(w, h.rec.OpenSpans()) })
	case "trace.bin":
		send(w, binary, func(w io.Writer) error {
			_, err := h.rec.WriteTo(w)
			return err
		})
	case "pprof":
		h.profile(w, r)
	default:
		http.Error(w, "want a path that ends in /, /tree.json, /open, /trace.bin or /pprof", http.StatusNotFound)
	}
}

func (h handler) profile(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !query.Has("seconds") {
		send(w, binary, func(w io.Writer) error { return pprof.Write(w, h.rec.Snapshot()) })
		return
	}
	seconds, err := strconv.ParseFloat(query.Get("seconds"), 64)
	if valid := err == nil && seconds > 0 && seconds <= maxWindow.Seconds(); !valid {
		// With this header, go tool pprof prints the reason.
		w.Header().Set("X-Go-Pprof", "1")
		http.Error(w, fmt.Sprint("seconds must be above 0 and at most ", maxWindow.Seconds()), http.StatusBadRequest)
		return
	}
	window := time.Duration(seconds * float64(time.Second))
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		// A writer that cannot move its deadline still serves a short window.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(window + server.WriteTimeout))
	}
	earlier, began := h.rec.Snapshot(), time.Now()
	select {
	case <-time.After(window):
		later := h.rec.Snapshot()
		send(w, binary, func(w io.Writer) error { return pprof.WriteWindow(w, earlier, later, time.Since(began)) })
	case <-r.Context().Done():
		http.Error(w, "the request ended before its window", http.StatusServiceUnavailable)
	}
}

// send streams a reply. One that fails halfway is cut off, so that the client
// cannot take it for a whole one.
func send(w http.ResponseWriter, contentType string, write func(io.Writer) error) {
	w.Header().Set("Content-Type", contentType)
	body := &watched{Writer: w}
	switch err := write(body); {
	case err == nil, body.failed:
	case body.started:
		panic(http.ErrAbortHandler)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// watched notes whether a reply has begun, and whether the client has left.
type watched struct {
	io.Writer
	started, failed bool
}

func (w *watched) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.started, w.failed = true, w.failed || err != nil
	return n, err
}
