package html

import (
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/timingview/timingview/labels"
)

var serverBudget = budget{bars: 12_000_000, attrBytes: 32 << 20}

// The most that one request for the timeline may ask for.
const (
	maxColumns = 4096
	maxRows    = 512
)

type server struct {
	*page
	mux http.ServeMux

	replaying sync.Mutex
	src       labels.Source
}

// NewHandler reads a trace and returns a handler that serves its page at "/".
// The source must stay open, and otherwise unused, while the handler is in use.
//
// The handler is for a listener on loopback. It refuses a request whose Host is
// anything else, so that a web site cannot read the trace by pointing its own
// name at 127.0.0.1.
func NewHandler(src labels.Source, o Options) (http.Handler, error) {
	p, err := read(src, o, serverBudget)
	if err != nil {
		return nil, err
	}
	s := &server{page: p, src: src}
	s.mux.HandleFunc("GET /{$}", s.serveShell)
	s.mux.HandleFunc("GET /overview", func(w http.ResponseWriter, _ *http.Request) { reply(w, &s.overview) })
	s.mux.HandleFunc("GET /timeline", s.serveTimeline)
	s.mux.HandleFunc("GET /label", s.serveLabel)
	return s, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", pageShell().policy+"; frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	if !isLoopback(r.Host) {
		http.Error(w, "this page is served only as localhost or a loopback address", http.StatusForbidden)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func (*server) serveShell(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, pageShell().head+pageShell().tail)
}

func (s *server) serveTimeline(w http.ResponseWriter, r *http.Request) {
	q := numbers{query: r.URL.Query()}
	from := q.get("from", -2*maxTime, 2*maxTime)
	to := q.get("to", from, 2*maxTime)
	columns := q.get("columns", 1, maxColumns)
	first := q.get("row", 0, int64(len(s.rows)))
	last := min(first+q.get("rows", 0, maxRows), int64(len(s.rows)))
	if q.err != nil {
		http.Error(w, q.err.Error(), http.StatusBadRequest)
		return
	}
	reply(w, s.strips(s.rows[first:last], from+s.origin, to+s.origin, (to-from)/columns))
}

func (s *server) serveLabel(w http.ResponseWriter, r *http.Request) {
	q := numbers{query: r.URL.Query()}
	name := int32(q.get("name", 0, int64(len(s.names)-1)))
	if q.err != nil {
		http.Error(w, q.err.Error(), http.StatusBadRequest)
		return
	}
	s.replaying.Lock()
	defer s.replaying.Unlock()
	if r.Context().Err() != nil {
		return
	}
	found, err := s.describe(s.src, []int32{name})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, found[name])
}

// numbers reads integers from a query, and keeps the first error.
type numbers struct {
	query url.Values
	err   error
}

func (q *numbers) get(key string, low, high int64) int64 {
	v, err := strconv.ParseInt(q.query.Get(key), 10, 64)
	if q.err == nil && (err != nil || v < low || v > high) {
		q.err = fmt.Errorf("%s must be an integer from %d to %d", key, low, high)
	}
	return v
}

func reply(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	// Only a client that has left makes this fail.
	_ = writeJSON(w, v)
}

// writeJSON streams, where encoding/json would first hold all of a wide tree.
func writeJSON(w io.Writer, v any) error { return json.MarshalWrite(w, v, jsonv1.DefaultOptionsV1()) }
