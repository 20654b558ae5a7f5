package timing

import (
	"fmt"
	"os"
	"sync"

	"github.com/timingview/timingview/timing/internal/environment"
	"github.com/timingview/timingview/timing/internal/record"
)

var fromEnv struct {
	sync.Mutex
	rec *record.Recorder
}

// FromEnv returns the recorder that writes to the file named by TIMING_TRACE. If
// that is not set it returns nil, which records nothing, so an instrumented program
// can ship. %p in the name stands for the process id, a name that ends in a slash
// is a folder for a file of each process, and missing folders are made. A setuid or
// setgid program ignores the variable.
//
// TIMING_OPTIONS overrides opts, with words such as "ring=64MiB,slowest=gc:5".
//
// Every call returns the same recorder. The first [Begin] or [Time] makes it too,
// and some options cannot be added after that. FromEnv says on standard error what
// it cannot honour, and Close returns it. If the file cannot be made, it records in
// memory.
func FromEnv(opts ...Option) *Recorder {
	r := openFromEnv(opts)
	if r != nil {
		defaults.update(func() {})
	}
	return (*Recorder)(r)
}

func openFromEnv(opts []Option) *record.Recorder {
	fromEnv.Lock()
	defer fromEnv.Unlock()
	var problems []error
	switch {
	case fromEnv.rec == nil:
		fromEnv.rec, problems = environment.Open(configure(opts))
	case len(opts) > 0:
		problems = environment.Adopt(fromEnv.rec, configure(opts))
	}
	for _, err := range problems {
		fmt.Fprintf(os.Stderr, "timing: %v\n", err)
		fromEnv.rec.Report(err)
	}
	return fromEnv.rec
}
