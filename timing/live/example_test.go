package live_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/live"
	"github.com/timingview/timingview/timing/timingtest"
)

func ExampleHandler() {
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()

	mux := http.NewServeMux()
	mux.Handle("/debug/timing/", live.Handler(rec))

	t := rec.Track("vm")
	defer t.Close()
	defer t.Begin("gc").End()
	clock.Run(3 * time.Millisecond)

	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/debug/timing/open", nil))
	fmt.Print(reply.Body)
	// Output:
	// gc >=3.000ms/>=3.000ms [open]
}
