package chrometrace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"
)

const (
	// maxJSONDepth is the deepest nesting inside one value.
	maxJSONDepth = 10_000
	// maxValue is how much of one value's text is kept.
	maxValue = 1 << 20

	windowSize = 64 << 10
)

// errCut says that the text ended inside a value.
var errCut = errors.New("the JSON is cut short")

// A scanner splits JSON into values through a window of fixed size. It exists
// because real traces are not valid JSON: they have stray commas, NaN, raw
// control characters and no end. It checks no more than it needs to find where
// each value stops.
//
// The first error sticks, and the scanner then behaves as at the end of input.
type scanner struct {
	src io.Reader // nil once it is used up
	buf []byte
	pos int
	err error

	// A value that straddles windows is collected in held. In buf it starts at
	// from.
	held []byte
	from int
	key  []byte

	offset, lines int64 // before buf
}

// fill moves to the next window, and reports whether there is one.
func (s *scanner) fill() bool {
	for s.src != nil {
		s.offset += int64(len(s.buf))
		s.lines += int64(bytes.Count(s.buf, []byte{'\n'}))
		n, err := s.src.Read(s.buf[:cap(s.buf)])
		s.buf, s.pos = s.buf[:n], 0
		if err != nil {
			s.src = nil
			if !errors.Is(err, io.EOF) {
				s.stop(err)
				return false
			}
		}
		if n > 0 {
			return true
		}
	}
	return false
}

// fillValue is fill in the middle of a value.
func (s *scanner) fillValue() bool {
	s.hold(len(s.buf))
	more := s.fill()
	s.from = s.pos
	return more
}

func (s *scanner) hold(end int) {
	end = min(end, s.from+maxValue-len(s.held))
	s.held = append(s.held, s.buf[s.from:end]...)
}

func (s *scanner) stop(err error) {
	if s.err == nil {
		s.err = err
	}
	s.src, s.buf, s.pos, s.from = nil, nil, 0, 0
}

// fail stops with an error at the current place.
func (s *scanner) fail(format string, args ...any) {
	line := s.lines + int64(bytes.Count(s.buf[:s.pos], []byte{'\n'})) + 1
	s.stop(syntaxError(fmt.Sprintf("line %d, byte %d: %s", line, s.offset+int64(s.pos)+1, fmt.Sprintf(format, args...))))
}

// A syntaxError is a fault in the text, and not in reading it.
type syntaxError string

func (e syntaxError) Error() string { return string(e) }

// unexpected stops because the next byte is not what should be there.
func (s *scanner) unexpected(want string) {
	if s.pos == len(s.buf) {
		s.stop(errCut)
		return
	}
	s.fail("bad JSON: found %q, expected %s", s.buf[s.pos:s.pos+1], want)
}

// end is what peek returns when nothing is left.
const end = -1

// peek returns the next byte that is no white space, without consuming it.
func (s *scanner) peek() int {
	if s.pos < len(s.buf) && s.buf[s.pos] > ' ' {
		return int(s.buf[s.pos])
	}
	return s.skipSpace()
}

func (s *scanner) skipSpace() int {
	for {
		for i, c := range s.buf[s.pos:] {
			if c != ' ' && c != '\n' && c != '\t' && c != '\r' {
				s.pos += i
				return int(c)
			}
		}
		s.pos = len(s.buf)
		if !s.fill() {
			return end
		}
	}
}

// members yields the keys of the object that comes next, without their quotes,
// and nothing if no object does. The caller must consume each key's value, which
// invalidates the key.
func (s *scanner) members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if s.peek() != '{' {
			return
		}
		s.pos++
		for {
			key, ok := s.nextKey()
			if !ok || !yield(key) {
				return
			}
		}
	}
}

func (s *scanner) nextKey() ([]byte, bool) {
	c := s.peek()
	for ; c == ','; c = s.peek() {
		s.pos++
	}
	if c == '}' {
		s.pos++
		return nil, false
	}
	if c != '"' {
		s.unexpected("a key in quotes")
		return nil, false
	}
	if stop := stringStop(s.buf, s.pos+1); stop+1 < len(s.buf) && string(s.buf[stop:stop+2]) == `":` {
		key := s.buf[s.pos+1 : stop]
		s.pos = stop + 2
		return key, true
	}
	key := s.value()
	if s.pos == len(s.buf) || s.buf[s.pos] != ':' {
		s.key = append(s.key[:0], key...) // peek may move the window
		key = s.key
		if s.peek() != ':' {
			s.unexpected("a colon")
			return nil, false
		}
	}
	s.pos++
	return key[1 : len(key)-1], true
}

// value consumes the next value and returns its text, up to maxValue bytes. The
// text is valid until the next call of any method, and empty after an error.
func (s *scanner) value() []byte {
	// Nearly all values are a number or a plain string that ends in this window.
	rest := s.buf[s.pos:]
	size := 0
	if len(rest) > 0 && rest[0] == '"' {
		if stop := stringStop(rest, 1); stop < len(rest) && rest[stop] == '"' {
			size = stop + 1
		}
	} else {
		for size < len(rest) && inWord[rest[size]] {
			size++
		}
	}
	if size == 0 || size == len(rest) {
		return s.anyValue()
	}
	s.pos += size
	return rest[:size]
}

func (s *scanner) anyValue() []byte {
	c := s.peek()
	s.from, s.held = s.pos, s.held[:0]
	switch {
	case c == '"':
		s.skipString()
	case c == '{' || c == '[':
		s.skipNested()
	case c != end && inWord[c]:
		s.skipWord()
	default:
		s.unexpected("a value")
	}
	if s.err != nil {
		return nil
	}
	if len(s.held) == 0 {
		return s.buf[s.from:s.pos]
	}
	s.hold(s.pos)
	return s.held
}

// inWord holds the bytes of numbers and of words such as true and NaN.
var inWord = byteSet("0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")

var structural = byteSet(`"{}[]`)

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

func (s *scanner) skipWord() {
	for {
		for i, c := range s.buf[s.pos:] {
			if !inWord[c] {
				s.pos += i
				return
			}
		}
		s.pos = len(s.buf)
		if !s.fillValue() {
			return
		}
	}
}

func (s *scanner) skipString() {
	for i := s.pos + 1; ; {
		i = stringStop(s.buf, i)
		switch {
		case i >= len(s.buf):
			i -= len(s.buf) // 1 if the window ended on a backslash
			if !s.fillValue() {
				s.stop(errCut)
				return
			}
		case s.buf[i] == '"':
			s.pos = i + 1
			return
		default:
			i += 2
		}
	}
}

// stringStop returns the place of the first quote or backslash from i on, or
// else max(i, len(buf)). It tests eight bytes at a time.
func stringStop(buf []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(buf); i += 8 {
		word := binary.LittleEndian.Uint64(buf[i:])
		quotes, slashes := word^ones*'"', word^ones*'\\'
		if zeros := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(buf) && buf[i] != '"' && buf[i] != '\\' {
		i++
	}
	return i
}

func (s *scanner) skipNested() {
	for depth := 0; ; {
		buf, i := s.buf, s.pos
		for i < len(buf) && !structural[buf[i]] {
			i++
		}
		s.pos = i
		if i == len(buf) {
			if !s.fillValue() {
				s.stop(errCut)
				return
			}
			continue
		}
		switch buf[i] {
		case '"':
			s.skipString()
		case '{', '[':
			depth++
			if depth > maxJSONDepth {
				s.fail("the JSON is nested more than %d deep", maxJSONDepth)
				return
			}
			s.pos++
		default:
			s.pos++
			depth--
			if depth == 0 {
				return
			}
		}
	}
}
