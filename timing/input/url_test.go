package input_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/input"
)

func listen(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serve(t *testing.T, path string, data []byte) string {
	return listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(data)
	})
}

func TestBaseOrFullURL(t *testing.T) {
	live := serve(t, "/debug/timing/trace.bin", []byte(chromeJSON))
	for _, path := range []string{"/debug/timing", "/debug/timing/", "/debug/timing/trace.bin", "/debug/timing?a=b"} {
		assertWork(t, fold(t, live+path, input.Options{}))
	}
	assertWork(t, fold(t, serve(t, "/trace.bin", []byte(chromeJSON)), input.Options{}))
	assertWork(t, fold(t, serve(t, "/runs/7", []byte(chromeJSON))+"/runs/7", input.Options{}))
}

func TestURLErrors(t *testing.T) {
	// Only the limit that a case is about is short: the silence, or the whole download.
	const short, long = 100 * time.Millisecond, time.Minute
	limits := map[string][2]time.Duration{
		"the server sent nothing for": {short, long}, "sent nothing for 100ms": {short, long}, "took over 100ms": {long, short},
	}
	for want, handler := range map[string]http.HandlerFunc{
		"the server answered 404 Not Found": http.NotFound,
		"not a trace":                       func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"the server sent nothing for":       func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"sent nothing for 100ms": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "["+strings.Repeat(" ", 8192))
			<-r.Context().Done()
		},
		"took over 100ms": func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				fmt.Fprint(w, strings.Repeat(" ", 8192))
				time.Sleep(5 * time.Millisecond)
			}
		},
		"connection was lost": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, chromeJSON[:len(chromeJSON)-1])
		},
	} {
		t.Run(want, func(t *testing.T) {
			if limit, ok := limits[want]; ok {
				input.SetLimits(t, limit[0], limit[1])
			}
			address := strings.TrimPrefix(listen(t, handler), "http://")
			_, err := input.Open("http://me:secret@"+address+"/base", input.Options{})
			require.Error(t, err)
			assert.Regexp(t, "^http://me:xxxxx@"+address+"/base: .*("+want+")", err.Error())
			assert.NotContains(t, err.Error(), "secret")
		})
	}
}
