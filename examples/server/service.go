package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/timingview/timingview/timing"
)

const (
	workers     = 2
	backendTime = 2 * time.Millisecond // stands in for a database or a disk
	documents   = 50_000
)

// A service has three endpoints, each slow for a reason of its own.
type service struct {
	jobs chan job

	mu    sync.Mutex
	votes int

	index []*document
}

type job struct {
	ctx  context.Context
	done chan string
}

type document struct {
	title string
	words []string
}

// newService starts the workers, which stop when ctx is done.
func newService(ctx context.Context) *service {
	s := &service{jobs: make(chan job)}
	for i := range documents {
		title := fmt.Sprintf("chapter %d of volume %d", i%100, i/100)
		s.index = append(s.index, &document{title, strings.Fields(title)})
	}
	for range workers {
		go s.work(ctx)
	}
	return s
}

// handler gives each request a root span, named by its route.
func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(context.Context) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, span := timing.Start(r.Context(), pattern)
			defer span.End()
			fmt.Fprintln(w, serve(ctx))
		})
	}
	route("GET /report", s.report)
	route("POST /vote", s.vote)
	route("GET /search", s.search)
	return mux
}

// report waits for a pool that has too few workers.
func (s *service) report(ctx context.Context) string {
	j := job{ctx, make(chan string, 1)}
	_, span := timing.Start(ctx, "enqueue")
	s.jobs <- j
	span.End()
	return <-j.done
}

func (s *service) work(ctx context.Context) {
	for {
		select {
		case j := <-s.jobs:
			_, span := timing.Start(j.ctx, "render")
			time.Sleep(backendTime)
			span.End()
			j.done <- "report"
		case <-ctx.Done():
			return
		}
	}
}

// vote holds a lock while it waits for the backend.
func (s *service) vote(ctx context.Context) string {
	ctx, span := timing.Start(ctx, "count")
	defer span.End()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.votes++

	_, save := timing.Start(ctx, "save")
	time.Sleep(backendTime)
	save.End()
	return fmt.Sprint(s.votes)
}

// search makes a new buffer for every document that it looks at.
func (s *service) search(ctx context.Context) string {
	_, span := timing.Start(ctx, "match")
	defer span.End()
	var hits [][]byte
	for _, d := range s.index[:100] {
		page := append(make([]byte, 0, 128<<10), d.title...)
		if d.words[1] == "7" {
			hits = append(hits, page)
		}
	}
	return fmt.Sprint(len(hits), " found")
}
