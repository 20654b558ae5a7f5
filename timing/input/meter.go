package input

import (
	"io"
	"sync"
)

// A meter counts bytes read, for Options.Progress. A source may read on several
// goroutines.
type meter struct {
	mu          sync.Mutex
	report      func(done, total int64)
	done, total int64
}

func (m *meter) restart(total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.total = 0, total
}

func (m *meter) add(n int) {
	if m.report == nil || n == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done += int64(n)
	if m.total > 0 {
		m.done = min(m.done, m.total) // a source may read a part twice
	}
	m.report(m.done, m.total)
}

type meteredReader struct {
	io.Reader
	meter *meter
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.meter.add(n)
	return n, err
}
