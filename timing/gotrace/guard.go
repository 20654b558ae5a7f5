package gotrace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The framing of a trace since Go 1.22. After the header come batches:
//
//	kind [experiment] generation thread time size payload
//
// The first two are bytes and the next four uvarints. A generation is about a
// second of events, and can be parsed only when all its batches are there.
const (
	headerSize     = len("go 1.26 trace\x00\x00\x00")
	firstBatched   = "go 1.22"
	firstWithEnd   = "go 1.26"
	kindBatch      = 1
	kindExperiment = 49
	kindEnd        = 52 // one byte that closes a generation
	maxBatchHeader = 2 + 4*binary.MaxVarintLen64
	maxBatchSize   = 64 << 10
)

// maxSmallBatches bounds the batches under smallBatch bytes in a generation.
// The parser spends half a kilobyte on each, a hundred times what it may take
// in the file. The runtime writes one for each thread, and a few more.
const (
	maxSmallBatches = 100_000
	smallBatch      = 512
)

var errCut = damage{"it is cut short"}

// A guard passes a trace on to the parser, and ends it at a batch that is cut
// or past a limit.
type guard struct {
	r      *bufio.Reader
	failed error // why the trace ended, if not at its end

	header     string
	unfinished bool  // a generation lacks its end so far
	left       int64 // bytes to pass on before the next batch
	generation uint64
	small      int
}

func newGuard(r io.Reader) *guard {
	return &guard{r: bufio.NewReaderSize(r, maxBatchHeader+maxBatchSize)}
}

func (g *guard) Read(p []byte) (n int, err error) {
	if g.failed != nil {
		return 0, g.failed
	}
	if g.left == 0 {
		err = g.frame()
	}
	if err == nil {
		n, err = g.r.Read(p[:min(int64(len(p)), g.left)])
		g.left -= int64(n)
	}
	if !errors.Is(err, io.EOF) {
		g.failed = err
	}
	return n, err
}

// frame looks at what comes next, and sets g.left to its length.
func (g *guard) frame() error {
	head, err := g.r.Peek(maxBatchHeader)
	if len(head) == 0 && errors.Is(err, io.EOF) && g.unfinished {
		return errCut
	}
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch {
	case g.header == "":
		g.header, g.left = string(head), int64(headerSize)
		if g.header < firstBatched {
			g.left = 1<<63 - 1
		}
		return nil
	case head[0] == kindEnd:
		g.left, g.unfinished = 1, false
		return nil
	case head[0] != kindBatch && head[0] != kindExperiment:
		return damage{"it holds bytes that are no batch of events"}
	}
	generation, size, err := batchHeader(head)
	if err != nil {
		return err
	}
	if generation != g.generation {
		g.generation, g.small = generation, 0
	}
	if size < smallBatch {
		g.small++
	}
	if g.small > maxSmallBatches {
		return damage{fmt.Sprintf("a generation has more than %d small batches", maxSmallBatches)}
	}
	g.left, g.unfinished = int64(size), g.header >= firstWithEnd
	_, err = g.r.Peek(size)
	if errors.Is(err, io.EOF) {
		return errCut
	}
	return err
}

// batchHeader returns a batch's generation and its size, header included.
func batchHeader(head []byte) (generation uint64, size int, err error) {
	size = 1
	if head[0] == kindExperiment {
		size = min(2, len(head))
	}
	var fields [4]uint64
	for i := range fields {
		value, n := binary.Uvarint(head[size:])
		if n == 0 {
			return 0, 0, errCut
		}
		if n < 0 || i == 3 && value > maxBatchSize {
			return 0, 0, damage{"a batch of events has a bad header"}
		}
		fields[i] = value
		size += n
	}
	return fields[0], size + int(fields[3]), nil
}
