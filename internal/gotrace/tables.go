package gotrace

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/labels"
)

// tables has what the events of one generation name by number, and its CPU samples.
type tables struct {
	known   *knownCalls
	strings []string
	stacks  []encodedStack
	samples []sample // in order of time
}

// An encodedStack is decoded when an event first needs it.
type encodedStack struct {
	frames []byte // of each its address, function, file and line
	calls  *calls
}

type sample struct {
	time             int64 // on the trace's own clock
	goroutine, stack uint64
}

var errTables = damage{"a table of strings, stacks or samples makes no sense"}

func (t *tables) load(f *framer, g *generation) error {
	clear(t.strings)
	clear(t.stacks)
	t.strings, t.stacks, t.samples = t.strings[:0], t.stacks[:0], nil
	// The runtime numbers entries from 1, and leaves few numbers out.
	maxNumber := uint64(1 << 10)
	for _, b := range g.batches {
		if b.first == evStrings || b.first == evStacks {
			maxNumber += uint64(b.size)
		}
	}
	for _, b := range g.batches {
		if b.first != evStrings && b.first != evStacks && b.first != evSamples {
			continue
		}
		payload, err := f.payload(b, nil)
		if err != nil {
			return err
		}
		if !t.decode(payload, g, maxNumber) {
			return errTables
		}
	}
	slices.SortStableFunc(t.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	return nil
}

// decode takes in a batch, and reports whether it makes sense.
func (t *tables) decode(payload []byte, g *generation, maxNumber uint64) bool {
	r := fields{b: payload[1:]}
	for len(r.b) > 0 {
		switch kind, number := r.uint(), r.uint(); {
		case kind == evSample:
			_, _ = r.uint(), r.uint() // its thread and processor
			t.samples = append(t.samples, sample{g.nanoseconds(number), r.uint(), r.uint()})
		case number > maxNumber:
			return false
		case kind == evString:
			*entry(&t.strings, number) = string(r.bytes(r.uint()))
		case kind == evStack:
			numbers := 4 * min(r.uint(), maxBatchSize)
			size := 0
			for ; numbers > 0 && size < len(r.b); size++ {
				numbers -= uint64(^r.b[size] >> 7) // the last byte of each has no top bit
			}
			entry(&t.stacks, number).frames = r.bytes(uint64(size))
		default:
			return false
		}
	}
	return !r.bad
}

func entry[T any](table *[]T, number uint64) *T {
	if missing := int(number) + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return &(*table)[number]
}

// text returns "" for a string that is missing.
func (t *tables) text(number uint64) string {
	if number < uint64(len(t.strings)) {
		return t.strings[number]
	}
	return ""
}

// calls returns nil for a stack that is empty or missing.
func (t *tables) calls(number uint64) *calls {
	if number >= uint64(len(t.stacks)) {
		return nil
	}
	s := &t.stacks[number]
	if len(s.frames) > 0 {
		s.calls = t.known.find(func(yield func(uint64, labels.Frame) bool) {
			for r := (fields{b: s.frames}); len(r.b) > 0; {
				if !yield(r.uint(), labels.Frame{Func: t.text(r.uint()), File: t.text(r.uint()), Line: int(r.uint())}) {
					return
				}
			}
		})
		s.frames = nil
	}
	return s.calls
}
