package input

import (
	"os"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Unfinished reports whether f is a trace.bin whose header does not say that it
// was closed: it is being recorded, a crash left it, or it was a stream.
func Unfinished(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	var b [wire.HeaderSize]byte
	n, _ := f.ReadAt(b[:], 0) // a short header does not parse
	h, err := wire.ParseHeader(b[:n], info.Size())
	return err == nil && h.State == wire.StateRecording
}
