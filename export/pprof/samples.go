package pprof

import (
	"bufio"
	"io"
	"math"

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
	lineFunction                               = 1
	functionID, functionName                   = 1, 2
)

const mappingID = 1

// maxShared bounds the names whose paths share one function. A later name gets
// one for each of its paths, and pprof merges those as it reads.
const maxShared = 1 << 16

// An encoder appends samples, and the strings and locations that they name, to an
// encoded profile. A profile.Profile would hold every stack at once, which takes
// hundreds of megabytes for one chain of 5,000 spans.
type encoder struct {
	out     *bufio.Writer
	paths   *labels.Paths
	strings uint64            // the length of the string table
	tracks  map[string]uint64 // indexes into it
	names   map[string]uint64 // location ids, which are also function ids
	byPath  []uint64          // the same; 0 if not looked up yet
	lastID  uint64
}

func writeSamples(w io.Writer, head []byte, table *sums.Table, columns []sums.Column) error {
	s := &encoder{
		out:    bufio.NewWriter(w),
		paths:  table.Info.Paths,
		tracks: map[string]uint64{},
		names:  map[string]uint64{},
		byPath: make([]uint64, table.Info.Paths.Len()),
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
	trackKey := s.addString("track")

	var sample, list []byte
	for _, r := range table.Rows {
		var sum int64
		list = list[:0]
		for i := range columns {
			exact := columns[i].Of(r)
			value := exact.Int64()
			if inMilliseconds(&columns[i]) {
				value = int64(math.Round(exact.Float64() / 1e6))
			}
			sum |= value
			list = protowire.AppendVarint(list, uint64(value))
		}
		if sum == 0 {
			continue
		}
		sample = appendBytes(sample[:0], sampleValues, list)

		list = list[:0]
		for path := r.Path; path != labels.Root; path = s.paths.Parent(path) {
			list = protowire.AppendVarint(list, s.location(path))
		}
		sample = appendBytes(sample, sampleLocations, list)

		if r.Track != "" {
			list = appendInt(appendInt(list[:0], labelKey, trackKey), labelText, s.track(r.Track))
			sample = appendBytes(sample, sampleLabel, list)
		}
		s.field(profileSample, sample)
	}
	return s.out.Flush()
}

func (s *encoder) location(path labels.PathID) uint64 {
	if id := s.byPath[path]; id != 0 {
		return id
	}
	name := text.Name(s.paths.Name(path))
	id := s.names[name]
	if id == 0 {
		s.lastID++
		id = s.lastID
		if id <= maxShared {
			s.names[name] = id
		}
		// With a system name, pprof would demangle "load <a>" and "load <b>" into one.
		var outer, inner [32]byte
		s.field(profileFunction, appendInt(appendInt(outer[:0], functionID, id), functionName, s.addString(name)))
		location := appendInt(appendInt(outer[:0], locationID, id), locationMapping, mappingID)
		s.field(profileLocation, appendBytes(location, locationLine, appendInt(inner[:0], lineFunction, id)))
	}
	s.byPath[path] = id
	return id
}

func (s *encoder) track(name string) uint64 {
	if s.tracks[name] == 0 {
		s.tracks[name] = s.addString(text.Name(name))
	}
	return s.tracks[name]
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
