package gotrace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
)

// The framing of a trace since Go 1.22. After the header come batches:
//
//	kind [experiment] generation thread time size payload
//
// The first two are bytes and the next four uvarints. A generation is about a second of
// events, and can be read only when all its batches are there. It needs no other.
const (
	headerSize     = len("go 1.26 trace\x00\x00\x00")
	maxBatchHeader = 2 + 4*binary.MaxVarintLen64
	maxBatchSize   = 64 << 10

	// noThread has the batches of tables, and of the goroutines that did nothing.
	noThread = 1<<64 - 1
)

// maxSmallBatches bounds the batches under smallBatch bytes in a generation, since each
// takes far more memory than it does of the file. The runtime writes one for each
// thread, and a few more.
const (
	maxSmallBatches = 100_000
	smallBatch      = 512
)

// A damage is a fault in the trace, which ends it early. Other errors mean
// that reading failed.
type damage struct{ cause string }

func (d damage) Error() string { return d.cause }

func isDamage(err error) bool { return errors.As(err, new(damage)) }

var errCut = damage{"it is cut short"}

// A batch is where a payload lies.
type batch struct {
	thread, ticks uint64
	offset        int64
	size          int32
	first         byte // tells what it holds; 0 if that is nothing of ours
}

// A generation lists its batches, and says how its clock runs.
type generation struct {
	number     uint64
	start, end int64 // in the file
	batches    []batch

	scale    float64 // nanoseconds a tick
	earliest int64   // the time of its first batch
	// lastTick is when the next began, if that is known. What the runtime writes as it
	// tidies up has later times, which would push the next one's events back.
	lastTick uint64
	clocks   clocks
}

// clocks are readings that were taken together. They are zero before Go 1.25.
type clocks struct {
	trace, monotonic int64
	calendar         time.Time
}

// A framer finds the generations of a trace, and reads no events.
type framer struct {
	in      *io.SectionReader
	offset  int64
	hasEnds bool // a byte closes each generation

	ahead       []byte // so that small batches do not each cost a system call
	aheadOffset int64
}

// newFramer returns nil for a trace in a format that it does not know.
func newFramer(in *io.SectionReader) (*framer, error) {
	f := &framer{in: in, ahead: make([]byte, 0, 1<<10)}
	head, err := f.peek()
	if err != nil || len(head) < headerSize {
		return nil, cmp.Or[error](err, errCut)
	}
	f.offset = int64(headerSize)
	switch string(head[:headerSize]) {
	case "go 1.22 trace\x00\x00\x00", "go 1.23 trace\x00\x00\x00", "go 1.25 trace\x00\x00\x00":
	case "go 1.26 trace\x00\x00\x00":
		f.hasEnds = true
	default:
		return nil, nil
	}
	return f, nil
}

// peek returns the bytes at the offset: enough for a header and one more, or all.
func (f *framer) peek() ([]byte, error) {
	at := f.offset - f.aheadOffset
	if at+maxBatchHeader >= int64(len(f.ahead)) {
		n, err := f.in.ReadAt(f.ahead[:cap(f.ahead)], f.offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		f.ahead, f.aheadOffset, at = f.ahead[:n], f.offset, 0
	}
	return f.ahead[at:], nil
}

// payload reads a batch, into buf if that has room.
func (f *framer) payload(b batch, buf []byte) ([]byte, error) {
	if cap(buf) < int(b.size) {
		buf = make([]byte, b.size)
	}
	n, err := f.in.ReadAt(buf[:b.size], b.offset)
	switch {
	case n == int(b.size):
		return buf[:n], nil
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file was truncated while it was being read")
	}
	return nil, err
}

// next returns the next generation, or io.EOF.
func (f *framer) next() (*generation, error) {
	g := &generation{start: f.offset, lastTick: 1<<64 - 1}
	if err := f.listBatches(g); err != nil {
		return nil, err
	}
	g.end = f.offset
	// A fault here is the next generation's.
	if b, number, err := f.batchHere(); err == nil && number == g.number+1 && b.first == evSync {
		g.lastTick = b.ticks
	}
	return g, f.readClocks(g)
}

var errEndOfGeneration = errors.New("the end of a generation")

func (f *framer) listBatches(g *generation) error {
	for small := 0; small <= maxSmallBatches; {
		b, number, err := f.batchHere()
		begun := len(g.batches) > 0
		switch {
		case errors.Is(err, errEndOfGeneration):
			f.offset++
			return nil
		case begun && !f.hasEnds && (errors.Is(err, io.EOF) || isDamage(err) || err == nil && number != g.number):
			return nil
		case begun && errors.Is(err, io.EOF):
			return errCut
		case err != nil:
			return err
		case begun && number != g.number:
			return damage{"a generation lacks its end"}
		case b.size < smallBatch:
			small++
		}
		g.number, g.batches, f.offset = number, append(g.batches, b), b.offset+int64(b.size)
	}
	return damage{fmt.Sprintf("a generation has more than %d small batches", maxSmallBatches)}
}

// batchHere decodes the header at the offset, and returns the number of its generation too.
func (f *framer) batchHere() (batch, uint64, error) {
	head, err := f.peek()
	switch {
	case err != nil:
		return batch{}, 0, err
	case len(head) == 0:
		return batch{}, 0, io.EOF
	case head[0] == evEndOfGeneration && f.hasEnds:
		return batch{}, 0, errEndOfGeneration
	case head[0] != evBatch && head[0] != evExperiment:
		return batch{}, 0, damage{"it holds bytes that are no batch of events"}
	}
	r := fields{b: head[1:]}
	if head[0] == evExperiment {
		r.bytes(1)
	}
	number, b := r.uint(), batch{thread: r.uint(), ticks: r.uint()}
	size := r.uint()
	b.offset, b.size = f.offset+int64(len(head)-len(r.b)), int32(size)
	switch {
	case size > maxBatchSize, r.bad && len(head) > maxBatchHeader:
		return batch{}, 0, damage{"a batch of events has a bad header"}
	case r.bad || b.offset+int64(size) > f.in.Size():
		return batch{}, 0, errCut
	case size > 0 && head[0] == evBatch && len(r.b) > 0:
		b.first = r.b[0]
	}
	return b, number, nil
}

func (f *framer) readClocks(g *generation) error {
	earliest, ticks := uint64(1<<64-1), uint64(0)
	for _, b := range g.batches {
		earliest = min(earliest, b.ticks)
		if b.first != evSync && b.first != evFrequency {
			continue
		}
		payload, err := f.payload(b, nil)
		if err != nil {
			return err
		}
		for r := (fields{b: payload}); len(r.b) > 0; {
			switch r.uint() {
			case evFrequency:
				g.scale = 1 / (float64(max(r.uint(), 1)) / 1e9)
			case evClockSnapshot:
				ticks, g.clocks.monotonic = b.ticks+r.uint(), int64(r.uint())
				g.clocks.calendar = time.Unix(int64(r.uint()), int64(r.uint()))
			}
		}
	}
	if g.scale == 0 {
		return damage{"a generation does not say how fast its clock runs"}
	}
	g.earliest, g.clocks.trace = g.nanoseconds(earliest), g.nanoseconds(ticks)
	return nil
}

func (g *generation) nanoseconds(ticks uint64) int64 {
	return int64(min(float64(ticks)*g.scale, 1<<61))
}

// fields decodes a payload. After the first field that is cut or malformed it is bad,
// and gives zeros.
type fields struct {
	b   []byte
	bad bool
}

func (r *fields) uint() uint64 {
	v, n := binary.Uvarint(r.b)
	if n <= 0 {
		r.b, r.bad = nil, true
		return 0
	}
	r.b = r.b[n:]
	return v
}

func (r *fields) bytes(n uint64) []byte {
	if n > uint64(len(r.b)) {
		r.b, r.bad = nil, true
		return nil
	}
	b := r.b[:n]
	r.b = r.b[n:]
	return b
}
