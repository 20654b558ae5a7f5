package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	progressDelay    = 500 * time.Millisecond // a shorter read shows no bar
	progressInterval = 100 * time.Millisecond
	progressWidth    = 30
)

// A progressBar keeps one line of a terminal up to date. A nil one does nothing.
type progressBar struct {
	mu    sync.Mutex
	out   io.Writer
	next  time.Time // no drawing before this
	drawn bool
}

func newProgressBar(out io.Writer) *progressBar {
	return &progressBar{out: out, next: time.Now().Add(progressDelay)}
}

// update shows that done of total bytes are read. An unknown total is 0 or less.
func (p *progressBar) update(done, total int64) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.next) {
		return
	}
	p.next, p.drawn = now.Add(progressInterval), true
	if total <= 0 {
		fmt.Fprintf(p.out, "\rreading %d MB\x1b[K", done/1e6)
		return
	}
	share := min(float64(done)/float64(total), 1)
	filled := strings.Repeat("=", int(share*progressWidth))
	fmt.Fprintf(p.out, "\rreading [%-*s] %3.0f%%\x1b[K", progressWidth, filled, 100*share)
}

// A sharedProgress shows several files on one bar. A nil one does nothing.
type sharedProgress struct {
	bar    *progressBar
	mu     sync.Mutex
	shares []float64 // of each file that is read
	sum    float64
}

func (p *progressBar) share(files int) *sharedProgress {
	if p == nil {
		return nil
	}
	return &sharedProgress{bar: p, shares: make([]float64, files)}
}

// of returns the function to tell of one file's progress, or nil.
func (s *sharedProgress) of(file int) func(done, total int64) {
	switch {
	case s == nil:
		return nil
	case len(s.shares) == 1:
		return s.bar.update
	}
	return func(done, total int64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		share := min(float64(done)/float64(max(total, 1)), 1)
		s.sum, s.shares[file] = s.sum+share-s.shares[file], share
		s.bar.update(int64(1000*s.sum), 1000*int64(len(s.shares)))
	}
}

func (p *progressBar) erase() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next = time.Now().Add(progressDelay)
	if p.drawn {
		p.drawn = false
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// erasing returns w, made to take the bar out of the way of what it writes.
func (p *progressBar) erasing(w io.Writer) io.Writer { return erasingWriter{p, w} }

type erasingWriter struct {
	bar *progressBar
	out io.Writer
}

func (w erasingWriter) Write(b []byte) (int, error) {
	w.bar.erase()
	return w.out.Write(b)
}
