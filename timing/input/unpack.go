package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/timingview/timingview/labels"
)

const (
	// Past freeBytes of output, an input may unpack to maxRatio times its size. Real
	// traces reach about 30, and gzip itself about 1,000.
	freeBytes = 64 << 20
	maxRatio  = 200

	// maxLayers is how often an input may be packed. A gzipped trace in a zip that a
	// server sends gzipped has three layers.
	maxLayers = 4

	// maxZstdWindow is the most memory that the zstd command grants by default.
	maxZstdWindow = 128 << 20
)

func isGzip(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte{0x1f, 0x8b}) }

func isZstd(prefix []byte) bool { return new(zstd.Header).Decode(prefix) == nil }

// An unpacker reads what a decompressor gives. It refuses a bomb, and takes data that
// is cut short to end there.
type unpacker struct {
	*opener
	format string
	from   io.Reader
	err    error
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.from.Read(p)
	u.unpacked += int64(n)
	switch {
	case u.unpacked > max(freeBytes, maxRatio*u.packed.done):
		err = errBomb
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, errBomb):
	case errors.Is(err, io.ErrUnexpectedEOF):
		u.cut = true
		u.note(u.format+"-cut", "the "+u.format+" data is cut short, so the end of the trace is missing")
		err = io.EOF
	default:
		err = fmt.Errorf("unpacking: %w", err)
	}
	u.err = err
	return n, err
}

var errBomb = fmt.Errorf("it unpacks to over %d times its size: if it really is a trace, unpack it first", maxRatio)

func (o *opener) note(kind, text string) {
	o.notes = append(o.notes, labels.Note{Kind: kind, Text: text})
}

func (o *opener) readZstd(in io.Reader, layers int) (trace, error) {
	// With one decoder, the library starts no goroutine and reads no further than asked.
	decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return trace{}, err
	}
	defer decoder.Close()
	return o.read(&unpacker{opener: o, format: "zstd", from: decoder}, nil, layers+1)
}

func (o *opener) readGzip(in io.Reader, layers int) (trace, error) {
	members := &gzipMembers{opener: o, in: bufio.NewReaderSize(in, 64<<10)}
	return o.read(&unpacker{opener: o, format: "gzip", from: members}, nil, layers+1)
}

// gzipMembers does what gzip.Reader would, but tells padding from a cut header.
type gzipMembers struct {
	*opener
	in     *bufio.Reader
	member gzip.Reader
	inside bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	for {
		if !g.inside {
			if err := g.nextMember(); err != nil {
				return 0, err
			}
		}
		n, err := g.member.Read(p)
		g.inside = !errors.Is(err, io.EOF)
		if g.inside {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
	}
}

func (g *gzipMembers) nextMember() error {
	prefix, err := g.in.Peek(2)
	switch {
	case isGzip(prefix):
		err = g.member.Reset(g.in)
		g.member.Multistream(false)
	case len(prefix) > 0:
		g.note("gzip-trailer", "bytes after the end of the gzip data were left out")
		err = io.EOF
	}
	return err
}
