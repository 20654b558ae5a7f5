package html

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

var serverBudget = budget{bars: 12_000_000, attrBytes: 32 << 20}

// The most that one request for the timeline may ask for.
const (
	maxColumns = 4096
	maxRows    = 512
)

// A LiveHandler serves the page of a trace that may change.
type LiveHandler struct {
	follower follower
	mux      http.ServeMux
}

// NewHandler reads a trace and returns a handler that serves its page at "/".
// The source must stay open, and otherwise unused, while the handler is in use.
//
// The handler is for a listener on loopback. It refuses a request whose Host is
// anything else, so that a web site cannot read the trace by pointing its own
// name at 127.0.0.1.
func NewHandler(src labels.Source, o Options) (http.Handler, error) {
	h, err := NewLiveHandler(func() (Snapshot, error) { return Snapshot{Source: src, Options: o}, nil })
	if err != nil {
		return nil, err
	}
	return h, nil
}

// NewLiveHandler is like [NewHandler] for a trace that may change. It calls open at
// once, and again whenever a page asks for news and the last snapshot is outdated.
// Those calls never overlap.
func NewLiveHandler(open func() (Snapshot, error)) (*LiveHandler, error) {
	h := &LiveHandler{follower: follower{open: open}}
	if _, err := h.follower.refresh(""); err != nil {
		return nil, err
	}
	h.mux.HandleFunc("GET /{$}", serveShell)
	h.mux.HandleFunc("GET /overview", h.serveOverview)
	h.mux.HandleFunc("GET /outdated", h.serveOutdated)
	h.mux.HandleFunc("GET /timeline", h.withReading(serveTimeline))
	h.mux.HandleFunc("GET /label", h.withReading(serveLabel))
	return h, nil
}

// Close closes the snapshots that h still holds.
func (h *LiveHandler) Close() { h.follower.stop() }

// ServeHTTP implements http.Handler.
func (h *LiveHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", pageShell().policy+"; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	site := r.Header.Get("Sec-Fetch-Site")
	switch {
	case !isLoopback(r.Host):
		http.Error(w, "this page is served only as localhost or a loopback address", http.StatusForbidden)
	case r.URL.Path != "/" && (site == "cross-site" || site == "same-site"):
		// Another site could not read the answer, but could keep a live program busy.
		http.Error(w, "only the page itself may ask for its data", http.StatusForbidden)
	default:
		h.mux.ServeHTTP(w, r)
	}
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

func serveShell(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, pageShell().head+pageShell().tail)
}

// An edition says which reading a page shows, and how fresh it is.
type edition struct {
	Reading   string `json:"reading"`
	Recording string `json:"recording"`
	Since     string `json:"since"`
	SinceAt   int64  `json:"sinceAt"` // from the start of the recording
	Age       int64  `json:"age"`     // in milliseconds
	Follows   bool   `json:"follows"` // the trace can be read again
	Growing   bool   `json:"growing"` // and has news at any time
	Problem   string `json:"problem"` // why there is nothing newer
}

// serveOverview gives the newest reading. It leaves out the overview of one that the page has.
func (h *LiveHandler) serveOverview(w http.ResponseWriter, req *http.Request) {
	query := req.URL.Query()
	var answer struct {
		Edition edition `json:"edition"`
		*overview
	}
	r, err := h.follower.refresh(query.Get("since"))
	if err != nil {
		answer.Edition.Problem = pretty.Text(err.Error())
		r = cmp.Or(h.follower.find(query.Get("reading")), h.follower.find(""))
	}
	if r == nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	e := &answer.Edition
	e.Reading, e.Recording, e.Since, e.SinceAt = r.id, hex.EncodeToString(r.recording[:]), r.since, r.from
	e.Age, e.Follows, e.Growing = time.Since(r.taken).Milliseconds(), r.Outdated != nil, r.growing
	if r.id != query.Get("reading") {
		answer.overview = &r.overview
	}
	reply(w, &answer)
}

func (h *LiveHandler) serveOutdated(w http.ResponseWriter, req *http.Request) {
	r := h.follower.find(req.URL.Query().Get("reading"))
	reply(w, r == nil || r.outdated())
}

// withReading answers a request for a part of one reading. If that is gone, the page
// must start again from another's overview.
func (h *LiveHandler) withReading(answer func(*reading, *parameters) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		q := &parameters{query: req.URL.Query()}
		var part any
		err := errGone
		if r := h.follower.find(q.query.Get("reading")); r != nil {
			part, err = answer(r, q)
		}
		switch {
		case q.err != nil:
			http.Error(w, q.err.Error(), http.StatusBadRequest)
		case errors.Is(err, errGone):
			http.Error(w, err.Error(), http.StatusGone)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			reply(w, part)
		}
	}
}

func serveTimeline(r *reading, q *parameters) (any, error) {
	from := q.get("from", -2*maxTime, 2*maxTime)
	to := q.get("to", from, 2*maxTime)
	columns := q.get("columns", 1, maxColumns)
	first := q.get("row", 0, int64(len(r.rows)))
	last := min(first+q.get("rows", 0, maxRows), int64(len(r.rows)))
	if q.err != nil {
		return nil, q.err
	}
	return r.strips(r.rows[first:last], from+r.origin, to+r.origin, (to-from)/columns), nil
}

func serveLabel(r *reading, q *parameters) (any, error) {
	name := int32(q.get("name", 0, int64(len(r.names)-1)))
	if q.err != nil {
		return nil, q.err
	}
	return r.label(name)
}

// parameters reads integers from a query, and keeps the first error.
type parameters struct {
	query url.Values
	err   error
}

func (q *parameters) get(key string, low, high int64) int64 {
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
