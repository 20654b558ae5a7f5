package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/wire"
)

const (
	// Segments of a growing file are from the first size to the last. Both are
	// multiples of any page size.
	firstFileSegment = 64 << 10
	fileSegment      = 2 << 20
)

// A file is a trace.bin that is mapped for writing. Store.mu guards it.
type file struct {
	*os.File
	// claim holds the file's lock. That lasts as long as any mapping that was made
	// through the same opening, and some kernels drop those a while after the process
	// is gone. Its successor would then find the file in use.
	claim  *os.File
	path   string
	header wire.Header
	fixed  string // the part of the header that never changes
	mapped []byte // the header
	size   int64

	// While it grows.
	end   int64    // as in the header
	spare *Segment // the next segment
	quota quota    // Store.growMu guards it
	room  int64    // how much further it may grow

	ring *ring // nil while it grows
}

// Create returns a store that records to a file at path or, if another recorder
// is using that, beside it. Where files cannot be mapped, it streams to the file.
func Create(path string, info labels.Info, limits Limits) (*Store, string, error) {
	if err := limits.Check(); err != nil {
		return nil, "", err
	}
	f, regular, err := claim(path)
	if err != nil {
		return nil, "", err
	}
	if !canMap || !regular {
		if limits.Ring != nil {
			return nil, "", errors.Join(fmt.Errorf("%s: %w", path, errRingNeedsFile), f.Close())
		}
		return newStream(f, info, &streamedFile{File: f, regular: regular, quota: newQuota(f, limits)}), f.Name(), nil
	}
	opened, err := reopen(f)
	if err != nil {
		return nil, "", errors.Join(fmt.Errorf("creating %s: %w", f.Name(), err), f.Close())
	}
	s := New(info.Paths)
	s.file, s.mapped = &file{File: opened, claim: f, path: f.Name(), quota: newQuota(f, limits)}, true
	if err := s.file.start(info, limits); err != nil {
		s.file.unmapAll(nil)
		return nil, "", errors.Join(fmt.Errorf("creating %s: %w", f.Name(), err), os.Remove(f.Name()), opened.Close(), f.Close())
	}
	s.Table(wire.AppendMetrics(wire.AppendInfo(nil, info)))
	return s, f.Name(), nil
}

var errRingNeedsFile = errors.New("a ring needs a regular file on a Unix system")

func (f *file) start(info labels.Info, limits Limits) (err error) {
	f.header = wire.Header{ID: info.ID, Start: info.Start.UnixNano(), End: wire.HeaderSize}
	if limits.Ring != nil {
		f.header.Ring, f.header.End = ringOf(*limits.Ring), 0
		f.ring, err = f.newRing(0, f.header.Ring, info.Paths)
		f.size = int64(f.header.Ring)
	} else {
		f.spare, err = f.extend(0, firstFileSegment, f.header.Append(nil))
		f.size, f.room = firstFileSegment, f.quota.cap/2
	}
	if err != nil {
		return err
	}
	f.fixed = string(f.header.Append(nil)[:wire.EndOffset])
	f.mapped, err = mapFile(f.File, 0, wire.HeaderSize)
	return err
}

var zeros [256 << 10]byte

// extend adds a mapped segment at the end of the file, which starts with header.
// Writing zeros makes the file system find the room now, when a full disk is an
// error and not a fault.
func (f *file) extend(offset, size int64, header []byte) (_ *Segment, err error) {
	defer func() {
		if err != nil {
			_ = f.Truncate(offset) // the disk's last bytes are the program's
		}
	}()
	if _, err := f.WriteAt(header, offset); err != nil {
		return nil, err
	}
	for at := offset + int64(len(header)); at < offset+size; at += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(offset+size-at, int64(len(zeros)))], at); err != nil {
			return nil, err
		}
	}
	buf, err := mapFile(f.File, offset, size)
	if err != nil {
		return nil, err
	}
	return &Segment{buf: buf, offset: offset, used: len(header)}, nil
}

// next hands out the segment with the given number, if it is ready.
func (f *file) next(number int64) (seg *Segment) {
	if f.spare == nil && f.ring != nil {
		return f.ring.segment(number)
	}
	seg, f.spare = f.spare, nil
	return seg
}

// publish stores a word of a header, and reports false if the file is gone.
func publish(header []byte, offset int, word uint64) bool {
	return arch.Guard(header, func() { arch.Publish64((*[8]byte)(header[offset:]), word) })
}

func (f *file) setEnd(seg *Segment) bool {
	if seg.inRing {
		return f.ring.setEnd(seg)
	}
	f.end = seg.offset + int64(seg.used)
	return publish(f.mapped, wire.EndOffset, wire.CheckedWord(f.end))
}

// setState leaves alone a file that now holds something else.
func (f *file) setState(state uint64) bool {
	return f.isOurs() && publish(f.mapped, wire.StateOffset, state)
}

func (f *file) isOurs() (ours bool) {
	arch.Guard(f.mapped, func() { ours = string(f.mapped[:wire.EndOffset]) == f.fixed })
	return ours
}

// check reports a file that someone has removed, written over or cut below size.
// Growing it would hide the damage, since its pages would no longer fault.
func (f *file) check(size int64) error {
	stat, err := f.Stat()
	switch {
	case err != nil:
		return err
	case stat.Size() < size || !f.isOurs():
		return errTruncated
	case removed(stat):
		return errRemoved
	}
	return nil
}

func (s *Store) fileSize() (size int64, mapped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mapped {
		return 0, false
	}
	return s.file.size, true
}

func (f *file) unmapAll(segments []*Segment) {
	for _, seg := range append(segments, f.spare) {
		if seg != nil && seg.offset != inHeap && !seg.inRing {
			unmapFile(seg.buf)
		}
	}
	if f.ring != nil {
		unmapFile(f.ring.mapped)
	}
	if f.mapped != nil {
		unmapFile(f.mapped)
	}
	f.spare, f.mapped = nil, nil
}
