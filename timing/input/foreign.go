package input

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/timingview/timingview/internal/chrometrace"
)

// foreignFormats are those that people may well take for a trace that we read. They are
// asked only about an input that is none, so a loose sign is enough.
var foreignFormats = []struct {
	is     func(prefix []byte) bool
	advice string
}{
	{has(`"resourceSpans"`), "this is OTLP JSON, which is not read: jq can convert it, as docs/importing.md shows"},
	{has(`"traceID"`, `"spans"`), "this is Jaeger JSON, which is not read: jq can convert it, as docs/importing.md shows"},
	{has(`"nodes"`, `"callFrame"`), "this is a V8 .cpuprofile, which holds samples and no spans: " +
		"open it in speedscope, or record with node --trace-event-categories"},
	{has("speedscope.app/file-format"), "this is speedscope's own format, which is not read: give the file that it was made from"},
	{isPprof, "this is a pprof profile, which holds sums and no spans: open it with go tool pprof"},
	{isOTLP, "this is OTLP protobuf, which is not read: save it as OTLP JSON, and see docs/importing.md"},
	{isMessageList, "this is a Perfetto protobuf trace, which is not read: convert it with traceconv json IN OUT"},
	{hasAt(257, "ustar"), "this is a tar archive: unpack it first"},
	{hasAt(0, "\xfd7zXZ\x00"), "this is packed with xz: unpack it first"},
	{hasAt(4, "1AY&SY"), "this is packed with bzip2: unpack it first"},
}

// describeForeign names the format of an input that starts with prefix, and says what
// to do with it. It returns "" if it cannot tell.
func describeForeign(prefix []byte) string {
	for _, format := range foreignFormats {
		if format.is(prefix) {
			return format.advice
		}
	}
	return ""
}

// has looks for JSON with some words in it.
func has(words ...string) func([]byte) bool {
	return func(prefix []byte) bool {
		lacks := func(word string) bool { return !bytes.Contains(prefix, []byte(word)) }
		return chrometrace.Is(prefix) && !slices.ContainsFunc(words, lacks)
	}
}

func hasAt(offset int, magic string) func([]byte) bool {
	return func(prefix []byte) bool {
		return len(prefix) > offset && bytes.HasPrefix(prefix[offset:], []byte(magic))
	}
}

// A protoField is one of a protobuf message. Its value is empty unless it is bytes.
type protoField struct {
	number protowire.Number
	value  []byte
}

// protoFields returns the fields of a message, or nil if it is none. The last may be
// cut short.
func protoFields(message []byte) (fields []protoField) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		isCut := size < 0 && errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF)
		if isCut {
			number, kind, _ = protowire.ConsumeTag(message)
			size = len(message)
		} else if size < 0 {
			return nil
		}
		field := protoField{number: number}
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			_, lengthSize := protowire.ConsumeVarint(message[tagSize:size])
			field.value = message[tagSize+max(lengthSize, 0) : size]
		}
		fields, message = append(fields, field), message[size:]
	}
	return fields
}

// isPprof looks for a sample type, which is field 1 and has two small integers.
func isPprof(prefix []byte) bool {
	return slices.ContainsFunc(protoFields(prefix), func(f protoField) bool {
		return f.number == 1 && sampleType.Match(f.value)
	})
}

var sampleType = regexp.MustCompile(`(?s)^\x08.{1,3}\x10.{1,3}$`)

// isMessageList reports whether prefix starts a protobuf message that has nothing but
// other messages as field 1. Text that starts with a line break may look like
// one, but has no control bytes.
func isMessageList(prefix []byte) bool {
	fields := protoFields(prefix)
	return len(fields) > 0 && protoFields(fields[0].value) != nil &&
		slices.ContainsFunc(prefix, func(c byte) bool { return c < '\t' }) &&
		!slices.ContainsFunc(fields, func(f protoField) bool { return f.number != 1 })
}

func isOTLP(prefix []byte) bool {
	return isMessageList(prefix) && bytes.Contains(prefix, []byte("service.name"))
}
