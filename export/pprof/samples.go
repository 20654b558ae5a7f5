package pprof

import (
	"bufio"
	"io"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/timingview/timingview/export/internal/sums"
	"github.com/timingview/timingview/export/internal/text"
	"github.com/timingview/timingview/labels"
)

// Field numbers in profile.proto, by message.
const (
	profileSample, profileLocation, profileFunction, profileString = 2, 4, 5, 6

	sampleLocations, sampleValues, sampleLabel = 1, 2, 3
	labelKey, labelText                        = 1, 2
	locationID, locationMapping, locationLine  = 1, 2, 4
	lineFunction, lineNumber                   = 1, 2
	functionID, functionName, functionFile     = 1, 2, 4
)

const mappingID = 1

// maxShared bounds the names whose paths share one function. A later name gets
// one for each of its paths, and pprof merges those as it reads.
const maxShared = 1 << 16

// An encoder appends samples, and the strings and locations that they name, to an
// encoded profile. A profile.Profile would hold every stack at once, which takes
// hundreds of megabytes for one chain of 5,000 spans.
type encoder struct {
	out        *bufio.Writer
	paths      *labels.Paths
	strings    uint64 // the length of the string table
	trackNames []string
	tracks     []uint64          // their indexes in it; 0 if not added yet
	names      map[string]uint64 // location ids, which are also function ids
	byPath     []uint64          // the same; 0 if not looked up yet
	lastID     uint64

	frames, functions map[labels.Frame]uint64 // the ids of real ones

	trackKey      uint64 // the label's index in the string table
	list, message []byte // scratch space
}

func writeSamples(w io.Writer, head []byte, table *sums.Table, columns []sums.Column, code *code) error {
	s := &encoder{
		out:        bufio.NewWriter(w),
		paths:      table.Info.Paths,
		trackNames: table.Tracks,
		tracks:     make([]uint64, len(table.Tracks)),
		names:      map[string]uint64{},
		byPath:     make([]uint64, table.Info.Paths.Len()),
		frames:     map[labels.Frame]uint64{},
		functions:  map[labels.Frame]uint64{},
	}
	if _, err := s.out.Write(head); err != nil {
		return err
	}
	for len(head) > 0 {
		number, _, size := protowire.ConsumeField(head)
		if number == profileString {
			s.strings++
		}
		head = head[size:]
	}
	s.trackKey = s.addString("track")

	inMillis := make([]bool, len(columns))
	for i := range columns {
		inMillis[i] = inMilliseconds(&columns[i])
	}
	values, stack := make([]int64, len(columns)), []uint64(nil)
	for _, r := range table.Rows {
		for i := range columns {
			if columns[i].Total == (labels.Sum{}) {
				continue // as for most reasons to block
			}
			exact := columns[i].Of(r)
			values[i] = exact.Int64()
			if inMillis[i] {
				values[i] = int64(math.Round(exact.Float64() / 1e6))
			}
		}
		if slices.Max(values) > 0 && !code.take(r, table.Tracks, values) {
			stack = s.appendPath(stack[:0], r.Path)
			s.sample(stack, values, r.Track)
		}
	}
	for _, g := range code.order {
		s.writeGroup(g, columns)
	}
	return s.out.Flush()
}

// sample writes one sample. Its stack has location ids, innermost first.
func (s *encoder) sample(stack []uint64, values []int64, track uint32) {
	list := s.list[:0]
	for _, value := range values {
		list = protowire.AppendVarint(list, uint64(value))
	}
	message := appendBytes(s.message[:0], sampleValues, list)

	list = list[:0]
	for _, id := range stack {
		list = protowire.AppendVarint(list, id)
	}
	message = appendBytes(message, sampleLocations, list)

	if track != sums.NoTrack {
		list = appendInt(appendInt(list[:0], labelKey, s.trackKey), labelText, s.track(track))
		message = appendBytes(message, sampleLabel, list)
	}
	s.field(profileSample, message)
	s.list, s.message = list, message
}

// appendPath appends a path's locations to a stack, as the callers of what it holds.
func (s *encoder) appendPath(stack []uint64, path labels.PathID) []uint64 {
	for ; path != labels.Root; path = s.paths.Parent(path) {
		stack = append(stack, s.location(path))
	}
	return stack
}

func (s *encoder) location(path labels.PathID) uint64 {
	if id := s.byPath[path]; id != 0 {
		return id
	}
	name := s.paths.Name(path)
	id := s.names[name]
	if id == 0 {
		s.lastID++
		id = s.lastID
		if id <= maxShared {
			s.names[name] = id
		}
		// With a system name, pprof would demangle "load <a>" and "load <b>" into one.
		var outer, inner [32]byte
		s.field(profileFunction, appendInt(appendInt(outer[:0], functionID, id), functionName, s.addString(text.Name(name))))
		location := appendInt(appendInt(outer[:0], locationID, id), locationMapping, mappingID)
		s.field(profileLocation, appendBytes(location, locationLine, appendInt(inner[:0], lineFunction, id)))
	}
	s.byPath[path] = id
	return id
}

func (s *encoder) track(number uint32) uint64 {
	if s.tracks[number] == 0 {
		s.tracks[number] = s.addString(text.Name(s.trackNames[number]))
	}
	return s.tracks[number]
}

func (s *encoder) addString(str string) uint64 {
	s.field(profileString, []byte(str))
	s.strings++
	return s.strings - 1
}

// field writes a field of the profile. Flush reports any error.
func (s *encoder) field(number protowire.Number, value []byte) {
	_, _ = s.out.Write(appendBytes(s.out.AvailableBuffer(), number, value))
}

func appendInt(b []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), value)
}

func appendBytes(b []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), value)
}
