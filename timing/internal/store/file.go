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
	// Segments of a growing file double from the first size to the last. Both
	// are multiples of any page size, and hold the largest chunk but the first.
	firstFileSegment = 64 << 10
	fileSegment      = 2 << 20

	// A closed file up to this size is copied to memory, so that it need not stay
	// open for later snapshots.
	smallFile = 1 << 20
)

// A file is a trace.bin that is mapped for writing. Store.mu guards it.
type file struct {
	*os.File
	path   string
	fixed  string // the part of the header that never changes
	header []byte // mapped; in a ring, all of the file
	size   int64
	end    int64    // as in the header
	spare  *Segment // the next segment of a growing file

	ring      wire.Ring
	recycle   func(*Store, *Segment)
	table     Segment // in a ring
	freeBelow int64   // in a ring, the first segment that is not ready for use
	saver     saver   // in a ring; Store.foldMu guards it
}

// Create returns a store that records to a file at path or, if another recorder
// is using that, beside it. ring is nil for a file that grows. Where files
// cannot be mapped, the store streams to the file.
func Create(path string, info labels.Info, ring *Ring) (*Store, string, error) {
	mapped := new(file)
	if ring != nil {
		if err := ring.apply(mapped); err != nil {
			return nil, "", err
		}
	}
	f, regular, err := claim(path)
	if err != nil {
		return nil, "", err
	}
	if !canMap || !regular {
		if ring != nil {
			return nil, "", errors.Join(fmt.Errorf("%s: a ring needs a regular file on a Unix system", path), f.Close())
		}
		return Stream(f, info, func() error { return closeStreamed(f, regular) }), f.Name(), nil
	}
	s := New(info.Paths)
	mapped.File, mapped.path = f, f.Name()
	s.file, s.mapped = mapped, true
	if err := s.file.start(info); err != nil {
		s.file.unmap(s.file.header)
		return nil, "", errors.Join(fmt.Errorf("creating %s: %w", f.Name(), err), os.Remove(f.Name()), f.Close())
	}
	s.Table(wire.AppendInfo(nil, info))
	return s, f.Name(), nil
}

// closeStreamed marks a file as whole, so that the next run may replace it.
func closeStreamed(f *os.File, regular bool) (err error) {
	if regular {
		_, err = f.WriteAt([]byte{wire.StateClosed}, wire.StateOffset)
	}
	return errors.Join(err, f.Close())
}

func (f *file) start(info labels.Info) (err error) {
	h := wire.Header{ID: info.ID, Start: info.Start.UnixNano(), Ring: f.ring}
	if !f.isRing() {
		h.End = wire.HeaderSize
	}
	header := h.Append(nil)
	f.fixed = string(header[:wire.EndOffset])
	if _, err := f.WriteAt(header, 0); err != nil {
		return err
	}
	if f.isRing() {
		return f.startRing(info.Paths)
	}
	if f.spare, err = f.extend(0, firstFileSegment); err != nil {
		return err
	}
	f.size, f.spare.used = firstFileSegment, wire.HeaderSize
	f.header, err = mapFile(f.File, 0, wire.HeaderSize)
	return err
}

var zeros [256 << 10]byte

// extend adds a mapped segment at the end of the file. Writing zeros makes the
// file system find the room now, when a full disk is an error and not a fault.
func (f *file) extend(offset, size int64) (*Segment, error) {
	for at := max(offset, wire.HeaderSize); at < offset+size; at += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(offset+size-at, int64(len(zeros)))], at); err != nil {
			return nil, err
		}
	}
	buf, err := mapFile(f.File, offset, size)
	return &Segment{buf: buf, offset: offset}, err
}

func (f *file) unmap(b []byte) {
	if b != nil {
		unmapFile(b)
	}
}

// next hands out the segment with the given number, if it is ready.
func (f *file) next(number int64) (seg *Segment) {
	if f.isRing() {
		return f.ringSegment(number)
	}
	seg, f.spare = f.spare, nil
	return seg
}

func (f *file) setEnd(seg *Segment) {
	if f.end = seg.offset + int64(seg.used); f.isRing() {
		f.end = seg.number*f.ring.SegmentSize() + int64(seg.used)
	}
	arch.Publish64((*[8]byte)(f.header[wire.EndOffset:]), wire.EndWord(f.end))
}

// setState leaves alone a file that now holds something else.
func (f *file) setState(state uint64) bool {
	return f.isOurs() && guard(func() { arch.Publish64((*[8]byte)(f.header[wire.StateOffset:]), state) })
}

func (f *file) isOurs() (ours bool) {
	guard(func() { ours = string(f.header[:wire.EndOffset]) == f.fixed })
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

// wantsSpare reports whether to grow the file ahead of need. A short recording
// never leaves its first segment, so that one gets no spare.
func (s *Store) wantsSpare() bool {
	return s.mapped && !s.file.isRing() && s.file.spare == nil && s.numbered > 1
}

func (s *Store) growAhead() {
	s.mu.Lock()
	wanted := s.wantsSpare()
	s.mu.Unlock()
	if wanted {
		s.grow()
	}
}

// grow gives a growing file a spare segment, or fails the file.
func (s *Store) grow() {
	f := s.file
	if f == nil || f.isRing() {
		return
	}
	s.growMu.Lock()
	defer s.growMu.Unlock()
	s.mu.Lock()
	needed := s.mapped && f.spare == nil
	s.mu.Unlock()
	if !needed {
		return
	}
	var seg *Segment
	err := f.check(f.size)
	if err == nil {
		seg, err = f.extend(f.size, min(f.size, fileSegment))
	}
	if err == nil {
		prefault(seg.buf)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.fail(err)
		return
	}
	f.spare = seg
	f.size += int64(len(seg.buf))
}

// releaseMapped follows the retiring of a segment of the file.
func (s *Store) releaseMapped(seg *Segment) {
	if s.file.isRing() {
		s.file.recycle(s, seg)
	} else {
		s.file.unmap(seg.buf)
	}
}

// closeFile holds all of the store's locks.
func (s *Store) closeFile() {
	f := s.file
	if s.mapped {
		if err := f.check(f.size); err != nil {
			s.fail(err)
		} else if !f.setState(wire.StateClosed) {
			s.fail(errTruncated)
		}
	}
	for _, seg := range append(s.segments, f.spare) {
		if seg != nil && seg.offset != inHeap && !f.isRing() {
			f.unmap(seg.buf)
		}
	}
	if s.mapped && !f.isRing() {
		if err := f.Truncate(f.end); err != nil {
			s.fail(err)
		}
	}
	f.unmap(f.header)
	s.segments, s.mapped, f.spare, f.header = nil, false, nil, nil
	unlock(f.File)
	if f.end > smallFile {
		return // the collector closes it, once the recorder is unreachable
	}
	for i, e := range s.log {
		s.log[i].data = s.payload(e, new([]byte))
	}
	if err := f.Close(); err != nil {
		s.fail(err)
	}
}
