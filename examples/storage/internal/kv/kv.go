// Package kv is a small key-value store with a write-ahead log. It is a library
// whose spans need nothing of its callers: no track, no context and no recorder.
package kv

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// maxLog is the size at which the log is folded into the table.
const maxLog = 64 << 10

// A Store is safe for concurrent use.
type Store struct {
	mu     sync.RWMutex
	dir    string
	log    *os.File
	logged int
	rows   map[string]string
}

// Create makes an empty store in a folder.
func Create(dir string) (*Store, error) {
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return &Store{dir: dir, log: log, rows: map[string]string{}}, err
}

// Get returns the value of a key.
func (s *Store) Get(key string) (string, bool) {
	span := timing.Begin("get")
	defer span.End()
	s.mu.RLock()
	defer s.mu.RUnlock()
	value, found := s.rows[key]
	span.Set(labels.Bool("found", found))
	return value, found
}

// Commit stores some rows, which are on disk once it returns.
func (s *Store) Commit(rows map[string]string) error {
	defer timing.Begin("commit").End()
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := write(s.log, rows)
	if err != nil {
		return err
	}
	maps.Copy(s.rows, rows)
	s.logged += n
	if s.logged > maxLog {
		return s.compact()
	}
	return nil
}

func (s *Store) compact() error {
	defer timing.Begin("compact", labels.Int("rows", len(s.rows))).End()
	table, err := os.Create(filepath.Join(s.dir, "table.new"))
	if err != nil {
		return err
	}
	_, err = write(table, s.rows)
	if err = errors.Join(err, table.Close()); err != nil {
		return err
	}
	if err := os.Rename(table.Name(), filepath.Join(s.dir, "table")); err != nil {
		return err
	}
	s.logged = 0
	_, err = s.log.Seek(0, 0)
	return errors.Join(err, s.log.Truncate(0))
}

// write has two callers, and the tree shows its spans under each.
func write(f *os.File, rows map[string]string) (int, error) {
	phase := timing.Begin("encode")
	var b []byte
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		b = fmt.Appendf(b, "%q %q\n", key, rows[key])
	}
	phase = phase.Next("write")
	n, err := f.Write(b)
	defer phase.Next("fsync").End()
	return n, errors.Join(err, f.Sync())
}

// Close closes the store.
func (s *Store) Close() error { return s.log.Close() }
