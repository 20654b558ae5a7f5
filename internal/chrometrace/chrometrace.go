// Package chrometrace reads Chrome Trace Event JSON, as written by V8, clang,
// tsc, CMake, Bazel, PyTorch and go build, into the common stream of events.
//
// A file may list its events in any order, so reading has three steps:
//
//  1. One pass over the text keeps each event's times in a few bytes. The text
//     itself is never held.
//  2. The B and E events of each thread, and the b and e events of each id, are
//     paired by name. The spans are sorted so that each follows its parent.
//  3. Replay walks the sorted spans through a [events.Stack].
//
// Whatever is repaired or left out on the way becomes a note with a count.
package chrometrace

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
)

// maxDepth is the deepest nesting of spans that [Read] accepts.
const maxDepth = 50_000

// Options adjust [Read].
type Options struct {
	// SkipAttrs leaves spans without attributes, which saves the time and memory
	// that args would take.
	SkipAttrs bool
}

// A Trace is a file that has been read. It implements [labels.Source].
type Trace struct {
	info    labels.Info
	origin  int64 // the ts that Info.Start stands for
	threads []*thread
	labels  []label
	gauges  []labels.Event
	notes   notes.List

	events eventList
	cpu    column[optional] // until pairing, the tts of a B or E
	args   column[attrRef]
	attrs  attrStore
	// excess is the part of a span that its parent's self time does not lose, since
	// it lies outside the parent or under an earlier sibling.
	excess column[int64]

	// What only a file that timingview exported has.
	exported bool
	under    column[labels.PathID] // the parent's path, unless nesting gives it
	own      column[ownFields]
	totals   []labels.Event

	// withCategory says whether spans get their category as an attribute.
	withCategory bool
}

// Is reports whether a file that starts with prefix may be JSON with an array
// or object at the top. Only [Read] can tell whether it is a trace.
func Is(prefix []byte) bool {
	text, _, _ := transform.Bytes(toUTF8(), prefix)
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(prefix) > 0 && (len(text) == 0 || text[0] == '[' || text[0] == '{')
}

func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Read reads a whole trace: an array of events, an object that has one under
// "traceEvents", or one event after another. Of a trace that is cut short it gives
// all that is whole.
func Read(r io.Reader, o Options) (*Trace, error) {
	var sum checksum
	text := transform.NewReader(bufio.NewReaderSize(r, windowSize), toUTF8())
	b := newBuilder(o)
	p := parser{builder: b}
	p.src, p.buf = io.TeeReader(text, &sum), make([]byte, 0, windowSize)
	if err := p.document(); err != nil {
		return nil, err
	}
	if err := b.finish(); err != nil {
		return nil, err
	}
	b.info.ID = sum.id()
	return b.Trace, nil
}

// Info implements labels.Source.
func (t *Trace) Info() labels.Info { return t.info }

// A checksum tells one trace's text from another's. Two CRCs give 64 bits at
// several times the speed of a cryptographic hash.
type checksum struct {
	ieee, castagnoli uint32
	size             int64
}

func (c *checksum) Write(p []byte) (int, error) {
	c.ieee = crc32.Update(c.ieee, crc32.IEEETable, p)
	c.castagnoli = crc32.Update(c.castagnoli, crc32.MakeTable(crc32.Castagnoli), p)
	c.size += int64(len(p))
	return len(p), nil
}

func (c *checksum) id() [16]byte {
	spread := sha256.Sum256(fmt.Append(nil, *c))
	return [16]byte(spread[:16])
}
