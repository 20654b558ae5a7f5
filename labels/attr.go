package labels

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/timingview/timingview/internal/caps"
)

// Kind is the type of an attribute's value.
type Kind uint8

// The kinds of attribute. Their values are part of the trace.bin format.
const (
	KindString Kind = iota
	KindInt
	KindFloat
	KindBool
	KindDuration
)

// An Attr is a typed key and value on a span or a mark. Making one allocates
// nothing. Attributes are not part of a span's path.
//
// A key is cut at 255 bytes and a text at 4 KiB, and attributes that would take a span
// past 8 KiB are left out. The span is then flagged [Clipped].
type Attr struct {
	Key  string
	text string
	num  int64
	kind Kind
}

// String returns a text attribute.
func String(key, value string) Attr { return Attr{Key: key, text: value} }

// Int returns an integer attribute.
func Int(key string, value int) Attr { return Int64(key, int64(value)) }

// Int64 returns an integer attribute.
func Int64(key string, value int64) Attr { return Attr{Key: key, num: value, kind: KindInt} }

// Float returns a floating-point attribute.
func Float(key string, value float64) Attr {
	return Attr{Key: key, num: int64(math.Float64bits(value)), kind: KindFloat}
}

// Bool returns a boolean attribute.
func Bool(key string, value bool) Attr {
	a := Attr{Key: key, kind: KindBool}
	if value {
		a.num = 1
	}
	return a
}

// Duration returns a duration attribute.
func Duration(key string, value time.Duration) Attr {
	return Attr{Key: key, num: int64(value), kind: KindDuration}
}

// Kind returns the type of a's value.
func (a Attr) Kind() Kind { return a.kind }

// Int returns the value of an integer, the nanoseconds of a duration, or 0 or
// 1 for a boolean.
func (a Attr) Int() int64 { return a.num }

// Float returns the value of a floating-point attribute.
func (a Attr) Float() float64 { return math.Float64frombits(uint64(a.num)) }

// Text returns the value of any attribute as text.
func (a Attr) Text() string {
	switch a.kind {
	case KindInt:
		return strconv.FormatInt(a.num, 10)
	case KindFloat:
		return strconv.FormatFloat(a.Float(), 'g', -1, 64)
	case KindBool:
		return strconv.FormatBool(a.num != 0)
	case KindDuration:
		return time.Duration(a.num).String()
	}
	return a.text
}

// Attrs is a list of attributes, packed as in trace.bin so that a sink that
// ignores them pays nothing to decode them. The zero value is empty.
type Attrs []byte

// Append returns the list with attrs added, and whether they fit whole.
func (l Attrs) Append(attrs ...Attr) (_ Attrs, whole bool) {
	whole = true
	for i := range attrs {
		a := &attrs[i]
		key, text := a.Key, a.text
		if len(key) > caps.MaxAttrKey || len(text) > caps.MaxAttrText {
			key, text, whole = clip(key, caps.MaxAttrKey), clip(text, caps.MaxAttrText), false
		}
		if len(l)+len(key)+len(text)+2+binary.MaxVarintLen64 > caps.MaxAttrBytes {
			whole = false
			continue
		}
		l = append(append(l, byte(a.kind), byte(len(key))), key...)
		if a.kind == KindString {
			l = append(binary.AppendVarint(l, int64(len(text))), text...)
		} else {
			l = binary.AppendVarint(l, a.num)
		}
	}
	return l, whole
}

// PackedSize bounds the bytes that attrs take in an empty list.
func PackedSize(attrs ...Attr) (size int) {
	for i := range attrs {
		size += len(attrs[i].Key) + len(attrs[i].text) + 2 + binary.MaxVarintLen64
	}
	return min(size, caps.MaxAttrBytes)
}

// All yields each key once, with its last value, in order of first appearance.
// It stops at bytes that are no attribute.
func (l Attrs) All() iter.Seq[Attr] {
	return func(yield func(Attr) bool) {
		var room [8]Attr
		for _, a := range l.unique(room[:0]) {
			if !yield(a) {
				return
			}
		}
	}
}

// Get returns the last value of a key.
func (l Attrs) Get(key string) (found Attr, ok bool) {
	text := string(l)
	for a, next := l.read(text, 0); next > 0; a, next = l.read(text, next) {
		if a.Key == key {
			found, ok = a, true
		}
	}
	return found, ok
}

// unique appends the attributes to an empty list, each key once.
func (l Attrs) unique(list []Attr) []Attr {
	text := string(l)
	for a, next := l.read(text, 0); next > 0; a, next = l.read(text, next) {
		if i := slices.IndexFunc(list, func(b Attr) bool { return b.Key == a.Key }); i >= 0 {
			list[i] = a
		} else {
			list = append(list, a)
		}
	}
	return list
}

// read returns the attribute at an offset and where the next one starts, or 0 if
// there is none here. text is a copy of l, for the attribute to share.
func (l Attrs) read(text string, at int) (a Attr, next int) {
	if at+2 > len(l) || at+2+int(l[at+1]) > len(l) || Kind(l[at]) > KindDuration {
		return a, 0
	}
	value := at + 2 + int(l[at+1])
	num, size := binary.Varint(l[value:])
	a.Key, a.kind, next = text[at+2:value], Kind(l[at]), value+size
	switch {
	case size <= 0 || a.kind == KindString && (num < 0 || num > int64(len(l)-next)):
		return a, 0
	case a.kind == KindString:
		a.text, next = text[next:next+int(num)], next+int(num)
	default:
		a.num = num
	}
	return a, next
}
