// Package tracefile reads and writes trace.bin, the file that a recorder makes.
//
// A file may be read while it is being written, and after its program has died.
// One that is cut or damaged gives all that is whole, with notes on the rest.
package tracefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/notes"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

var (
	noteSenseless = notes.Define("senseless", "chunk holds events that make no sense, and is read only in part",
		"chunks hold events that make no sense, and are read only in part")
	noteSkipped = notes.Define("newer", "record or value is of a later release, and was skipped",
		"records or values are of a later release, and were skipped")
	noteChunksDropped = notes.Define("chunks-dropped", "chunk of events was dropped because the trace's writer was too slow",
		"chunks of events were dropped because the trace's writer was too slow")
	noteSpansDropped = notes.Define("spans-dropped", "span was dropped because the trace's writer was too slow",
		"spans were dropped because the trace's writer was too slow")
	_ = notes.Define("damaged", "byte of the file is damaged, and was skipped", "bytes of the file are damaged, and were skipped")
	_ = notes.Define("cut-short", "byte is missing from the end of the file", "bytes are missing from the end of the file")
	_ = notes.Define("chunks-missing", "chunk of events is missing from the file", "chunks of events are missing from the file")
)

// Is reports whether a file that starts with prefix is a trace.bin. Eight bytes
// are enough.
func Is(prefix []byte) bool { return bytes.HasPrefix(prefix, []byte(wire.Magic)) }

// A File is a trace.bin as it was when it was opened. It is a [labels.Source]
// that several goroutines may replay at once.
type File struct {
	header    wire.Header
	table     *wire.Table
	live      bool
	opened    int64 // on the file's own clock
	chunks    []chunk
	scheduler pieces
	notes     []labels.Note
}

// Open checks the size bytes of r and indexes them; Replay reads them again. If
// r is or embeds an [*os.File], Open can tell whether a recorder is writing to
// it. It fails only if reading does, or for a file of another kind or a newer
// version.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{live: locked(r)}
	var err error
	f.header, err = f.readHeader(r, size)
	if errors.Is(err, wire.ErrHeaderDamaged) {
		f.note("the file's header is damaged: its id and start time may be wrong, and events may be missing", 0)
	} else if err != nil {
		return nil, err
	}
	f.live = f.live && f.header.State == wire.StateRecording
	f.table = wire.NewTable(f.header.Version)
	s := scanner{file: f}
	if f.header.Ring != 0 {
		err = s.ring(f.header, r, size)
	} else {
		err = s.linear(r, size)
	}
	if err != nil {
		return nil, err
	}
	s.report()
	f.table.MarkPartial()

	info := &f.table.Info
	info.ID, info.Format, info.State = f.header.ID, f.format(), stateOf(f.header, f.live)
	if f.table.Closed && info.State == 0 {
		info.State = labels.Closed
	}
	if f.header.Start != 0 {
		info.Start = time.Unix(0, f.header.Start)
		f.opened = int64(time.Since(info.Start))
	}
	return f, nil
}

// readHeader tries again if it may have caught a recorder changing the header.
func (f *File) readHeader(r io.ReaderAt, size int64) (wire.Header, error) {
	for turn := 0; ; turn++ {
		h, err := wire.ReadHeader(r, size)
		if !f.live || !errors.Is(err, wire.ErrHeaderDamaged) || turn == maxTurns {
			return h, err
		}
	}
}

func (f *File) format() string {
	format := fmt.Sprintf("trace.bin, version %d", f.header.Version)
	if f.header.Ring != 0 {
		format += ", ring"
	}
	return format
}

func (f *File) note(text string, count int64) {
	f.notes = append(f.notes, notes.Recognize(labels.Note{Text: text, Count: count}))
}

// Info implements labels.Source.
func (f *File) Info() labels.Info { return f.table.Info }

// Replay implements labels.Source. Open spans run to the last moment at which the
// program is known to have lived: in a file that is being written, its opening.
func (f *File) Replay(sink labels.Sink) error {
	for _, n := range f.notes {
		sink.Event(events.Note(n))
	}
	d := f.table.Decoder()
	d.Quiet = f.table.Dropped.Chunks > 0 // the note on dropped spans counts the same gaps
	if err := f.decode(d, sink); err != nil {
		return err
	}
	if d.Nameless {
		notes.Say(sink, "names-missing", "names are missing from the file, and show as "+wire.UnknownName, "")
	}
	if dropped := f.table.Dropped; dropped.Chunks > 0 {
		noteChunksDropped.Send(sink, "", dropped.Chunks)
		noteSpansDropped.Send(sink, "", dropped.Spans-d.Restated)
	}
	noteSkipped.Send(sink, "", d.Skipped)
	until := max(d.Latest, f.header.Alive)
	if f.live {
		until = max(until, f.opened)
	}
	d.EndOpen(nil, until, sink)
	return nil
}

// Write writes any source as a trace.bin, which gives the same events. It takes
// about 20 bytes a span.
func Write(w io.Writer, src labels.Source) error {
	out := wire.NewWriter(w, src.Info())
	if err := src.Replay(out); err != nil {
		return err
	}
	_, err := out.Close()
	return err
}
