package input

import (
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
)

// Of the files that sources read at each replay, the first maxHeld stay open.
// Later ones are opened for each replay, so that thousands of traces stay within
// any limit on open files.
const maxHeld = 128

var held atomic.Int64

// A store is the file that a source reads at each replay. It embeds the file so
// that a trace.bin's reader can ask whether a recorder is writing to it.
type store struct {
	*os.File
	meter *meter
	// resting describes the file if it is closed between replays.
	resting fs.FileInfo
	counted bool // in held
}

func (s *store) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.File.ReadAt(p, offset)
	s.meter.add(n)
	return n, err
}

// rest closes a file that can be opened again by name, if enough are open.
func (s *store) rest() (err error) {
	s.counted = held.Add(1) <= maxHeld
	if s.counted {
		return nil
	}
	held.Add(-1)
	s.resting, err = s.Stat()
	if err != nil {
		return err
	}
	return s.File.Close()
}

// use calls read with the file open.
func (s *store) use(read func() error) error {
	if s.resting == nil {
		return read()
	}
	file, err := os.Open(s.Name())
	if err != nil {
		return err
	}
	defer file.Close()
	if stat, err := file.Stat(); err != nil || !os.SameFile(stat, s.resting) {
		return errors.New("the file was replaced while it was being read")
	}
	s.File = file
	return read()
}

func (s *store) Close() error {
	if s.counted {
		held.Add(-1)
	}
	file, resting := s.File, s.resting != nil
	*s = store{meter: s.meter}
	if file == nil || resting {
		return nil
	}
	return file.Close()
}
