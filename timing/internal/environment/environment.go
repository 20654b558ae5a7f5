// Package environment makes the recorder that TIMING_TRACE and TIMING_OPTIONS ask for.
package environment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/timingview/timingview/timing/internal/record"
	"github.com/timingview/timingview/timing/internal/store"
)

const (
	traceVariable = "TIMING_TRACE"
	// ownerVariable holds the value of TIMING_TRACE once a process has taken that
	// path, so that the processes it starts leave the file alone even after it is closed.
	ownerVariable = "TIMING_TRACE_OWNER"
)

var opened atomic.Pointer[record.Recorder]

// CloseAtExit closes the recorder that Open made, if it made one. A program that
// timingview built calls it as it exits.
func CloseAtExit() {
	if r := opened.Load(); r != nil {
		r.CloseAtExit()
	}
}

// Open returns the recorder, or nil if TIMING_TRACE is not set, and what it could
// not honour.
func Open(c record.Config) (*record.Recorder, []error) {
	r, problems := open(c)
	opened.Store(r)
	return r, problems
}

// outranksCaller says that the program is setuid or setgid. Whoever starts it could
// otherwise have it make files anywhere, with its rights.
var outranksCaller = os.Geteuid() != os.Getuid() || os.Getegid() != os.Getgid()

var sayIgnored = sync.OnceFunc(func() {
	fmt.Fprintf(os.Stderr, "timing: %s is ignored in a setuid or setgid program\n", traceVariable)
})

func open(c record.Config) (*record.Recorder, []error) {
	name := os.Getenv(traceVariable)
	if name == "" {
		return nil, nil
	}
	if outranksCaller {
		sayIgnored()
		return nil, nil
	}
	problems := applyWords(&c)
	path := ownPath(name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // if this fails, Create says why
	r, err := record.Create(path, c)
	if err != nil && c.Scheduler {
		c.Scheduler, c.Samples = false, false
		without, other := record.Create(path, c)
		if other == nil {
			return without, append(problems, fmt.Errorf("%w; recording without it", err))
		}
		err = other
	}
	if err != nil {
		c.Limits = store.Limits{}
		return record.New(c), append(problems, fmt.Errorf("%s: %w; recording in memory", traceVariable, err))
	}
	return r, problems
}

// Adopt gives further options to a recorder that Open made, and returns what it
// could not honour.
func Adopt(r *record.Recorder, c record.Config) []error {
	var fromWords record.Config
	applyWords(&fromWords) // Open has reported their problems
	if fromWords.Ring != nil || fromWords.Cap != nil {
		c.Limits = store.Limits{}
	}
	for name, w := range fromWords.Watches {
		c.Watch(name).Keep = w.Keep
	}
	if err := r.Adopt(c); err != nil {
		return []error{err}
	}
	return nil
}

// ownPath returns this process's file for a value of TIMING_TRACE.
func ownPath(name string) string {
	pid, path := strconv.Itoa(os.Getpid()), name
	if testFolder != "" && !filepath.IsAbs(path) {
		path = moduleRoot(testFolder) + string(filepath.Separator) + path
	}
	program := strings.ReplaceAll(record.Program(), "/", "_")
	switch stat, err := os.Stat(path); {
	case os.IsPathSeparator(path[len(path)-1]) || err == nil && stat.IsDir():
		return inFolder(strings.ReplaceAll(path, "%p", pid), program, pid)
	case strings.Contains(name, "%p"):
		return strings.ReplaceAll(path, "%p", pid)
	case os.Getenv(ownerVariable) == name:
		return store.Beside(path, pid)
	}
	_ = os.Setenv(ownerVariable, name) // fails only for a path that Create refuses
	if testFolder != "" {
		return store.Beside(path, program)
	}
	return path
}

// inFolder returns a new file in a folder of runs.
func inFolder(folder, program, pid string) string {
	stem := filepath.Join(folder, program+"."+pid)
	// In a container, each run may have the same process id.
	for run := 2; exists(stem + ".bin"); run++ {
		stem = filepath.Join(folder, program+"."+strconv.Itoa(run)+"."+pid)
	}
	if testFolder != "" {
		// The processes that a test starts are no runs of its package.
		_ = os.Setenv(traceVariable, stem+string(filepath.Separator))
	}
	return stem + ".bin"
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// testFolder is the package's folder if "go test" started the program. That runs
// each package's tests in a process of their own, and in that folder.
var testFolder = func() string {
	if !slices.Contains(os.Args, "-test.paniconexit0") {
		return ""
	}
	folder, _ := os.Getwd()
	return folder
}()

// moduleRoot returns the nearest folder from this one up that has a go.mod.
func moduleRoot(folder string) string {
	for dir := folder; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return folder
}
