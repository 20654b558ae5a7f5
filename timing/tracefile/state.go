package tracefile

import (
	"encoding/binary"
	"os"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/internal/wire"
)

// State returns what the header of a trace.bin says of its recording. That is 0
// for a stream, which only its last chunk shows to be closed. It fails for a file
// of another kind, or with a damaged header.
func State(f *os.File) (labels.State, error) {
	stat, err := f.Stat()
	if err != nil {
		return 0, err
	}
	file := &File{live: locked(f)}
	h, err := file.readHeader(f, stat.Size())
	if err != nil {
		return 0, err
	}
	return stateOf(h, file.live), nil
}

// MarkDeath writes into a trace.bin that was not closed when its program died. Its
// open spans then run up to that time. A file that was closed is left alone.
func MarkDeath(f *os.File, at time.Time) error {
	h, err := wire.ReadHeader(f, wire.HeaderSize)
	if err != nil || h.State != wire.StateRecording || h.Version == 1 || h.Start == 0 {
		return err
	}
	alive := wire.CheckedWord(max(at.UnixNano()-h.Start, 0))
	_, err = f.WriteAt(binary.LittleEndian.AppendUint64(nil, alive), wire.AliveOffset)
	return err
}

func stateOf(h wire.Header, live bool) labels.State {
	switch {
	case h.State == wire.StateClosed:
		return labels.Closed
	case h.State == wire.StateFailed:
		return labels.Failed
	case live:
		return labels.Recording
	case h.End == 0 && h.Ring == 0:
		return 0
	}
	return labels.Died
}
