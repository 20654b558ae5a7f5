package otlp

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"

	"github.com/timingview/timingview/export/internal/attrs"
	"github.com/timingview/timingview/labels"
)

// WriteJSON writes what [Send] would send, in OpenTelemetry's file format: OTLP
// JSON, with one request of up to a megabyte on each line.
func WriteJSON(ctx context.Context, w io.Writer, o Options, sources ...labels.Source) (Report, error) {
	var r Report
	err := exportBatches(ctx, &jsonFile{ctx: ctx, w: w}, o, &r, sources)
	if err == nil && r.Accepted == 0 {
		_, err = io.WriteString(w, `{"resourceSpans":[]}`+"\n")
	}
	return r, err
}

type jsonFile struct {
	ctx  context.Context
	w    io.Writer
	line []byte
}

func (f *jsonFile) deliver(resource []labels.Attr, batch []byte, spans int64) (int64, error) {
	b := append(f.line[:0], `{"resourceSpans":[{"resource":{`...)
	b = appendJSONAttrs(b, resource)
	b = append(b, `},"scopeSpans":[{"scope":{"name":"`+scopeName+`"},"spans":[`...)
	f.line = append(closeList(append(b, batch...)), "}]}]}\n"...)
	err := f.ctx.Err()
	if err == nil {
		_, err = f.w.Write(f.line)
	}
	if err != nil {
		return spans, err
	}
	return 0, nil
}

func (*jsonFile) appendSpan(b []byte, s *span) []byte {
	b = hex.AppendEncode(append(b, `{"traceId":"`...), s.trace[:])
	b = appendJSONID(append(b, `","spanId":"`...), s.id)
	if s.parent != 0 {
		b = appendJSONID(append(b, `","parentSpanId":"`...), s.parent)
	}
	b = attrs.AppendString(append(b, `","name":`...), s.name)
	b = appendJSONInt(append(b, `,"kind":1,"startTimeUnixNano":`...), s.start)
	b = appendJSONInt(append(b, `,"endTimeUnixNano":`...), s.end)
	if len(s.attrs) > 0 {
		b = appendJSONAttrs(append(b, ','), s.attrs)
	}
	if len(s.events) > 0 {
		b = append(b, `,"events":[`...)
		for _, e := range s.events {
			b = appendJSONInt(append(b, `{"timeUnixNano":`...), e.time)
			b = attrs.AppendString(append(b, `,"name":`...), e.name)
			if e.attr.Key != "" {
				b = appendJSONAttrs(append(b, ','), []labels.Attr{e.attr})
			}
			b = append(b, "},"...)
		}
		b = closeList(b)
	}
	if s.failure != "" {
		b = append(attrs.AppendString(append(b, `,"status":{"code":2,"message":`...), s.failure), '}')
	}
	return append(b, "},"...)
}

func appendJSONAttrs(b []byte, list []labels.Attr) []byte {
	b = append(b, `"attributes":[`...)
	for _, a := range list {
		b = append(attrs.AppendString(append(b, `{"key":`...), a.Key), `,"value":{`...)
		switch a.Kind() {
		case labels.KindString:
			b = attrs.AppendValue(append(b, `"stringValue":`...), a)
		case labels.KindBool:
			b = attrs.AppendValue(append(b, `"boolValue":`...), a)
		case labels.KindFloat:
			b = attrs.AppendValue(append(b, `"doubleValue":`...), a)
		default:
			b = appendJSONInt(append(b, `"intValue":`...), a.Int())
		}
		b = append(b, "}},"...)
	}
	return closeList(b)
}

// closeList ends an array whose members each end in a comma.
func closeList(b []byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, ']')
}

// appendJSONInt appends a string, since a JSON number may lose an int64's low bits.
func appendJSONInt(b []byte, n int64) []byte {
	return append(strconv.AppendInt(append(b, '"'), n, 10), '"')
}

func appendJSONID(b []byte, id uint64) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], id)
	return hex.AppendEncode(b, raw[:])
}
