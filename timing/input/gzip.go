package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/timingview/timingview/labels"
)

// Past freeBytes of output, gzip data may unpack to maxRatio times its size.
// Real traces reach about 30, and gzip itself about 1,000.
const (
	freeBytes = 64 << 20
	maxRatio  = 200
)

func isGzip(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte{0x1f, 0x8b}) }

// An unpacker reads gzip data. It refuses a bomb, and takes data that is cut
// short to end there.
type unpacker struct {
	packed   meter
	in       *bufio.Reader
	gzip     gzip.Reader
	unpacked int64
	notes    []labels.Note
	err      error
}

func newUnpacker(r io.Reader) *unpacker {
	u := &unpacker{packed: meter{report: func(int64, int64) {}}}
	u.in = bufio.NewReaderSize(meteredReader{r, &u.packed}, 64<<10)
	u.err = u.explain(u.nextMember())
	return u
}

// nextMember does what gzip.Reader would, but tells padding from a cut header.
func (u *unpacker) nextMember() error {
	prefix, err := u.in.Peek(2)
	switch {
	case isGzip(prefix):
		err = u.gzip.Reset(u.in)
		u.gzip.Multistream(false)
	case len(prefix) > 0:
		u.notes = append(u.notes, labels.Note{Kind: "gzip-trailer", Text: "bytes after the end of the gzip data were left out"})
		err = io.EOF
	}
	return err
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.gzip.Read(p)
	for errors.Is(err, io.EOF) {
		err = u.nextMember()
		if err != nil || n > 0 {
			break
		}
		n, err = u.gzip.Read(p)
	}
	u.err = u.explain(err)
	u.unpacked += int64(n)
	if u.unpacked > max(freeBytes, maxRatio*u.packed.done) {
		u.err = fmt.Errorf("the gzip data unpacks to over %d times its size: "+
			"if it really is a trace, unpack it first", maxRatio)
	}
	return n, u.err
}

func (u *unpacker) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		u.notes = append(u.notes, labels.Note{Kind: "gzip-cut", Text: "the gzip data is cut short, so the end of the trace is missing"})
		return io.EOF
	}
	return fmt.Errorf("unpacking: %w", err)
}
