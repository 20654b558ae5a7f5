package child

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/timingview/timingview/timing/tracefile"
)

// A Recording is what a program that timingview built is told to record.
type Recording struct {
	Trace   string // as TIMING_TRACE
	Options string // words to add to TIMING_OPTIONS
}

// Check returns an error if the recorder would be unable to write the trace. It
// changes nothing.
func (r Recording) Check() error {
	if err := checkWritable(r.Trace); err != nil {
		return fmt.Errorf("cannot record to %s: %w", r.Trace, err)
	}
	return nil
}

func checkWritable(path string) error {
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path:
		return checkWritable(filepath.Dir(path)) // the recorder makes the folders
	case err != nil:
		return errors.Unwrap(err)
	case stat.IsDir():
		probe, err := os.CreateTemp(path, "timingview")
		if err != nil {
			return errors.Unwrap(err)
		}
		return errors.Join(probe.Close(), os.Remove(probe.Name()))
	case !stat.Mode().IsRegular():
		return nil // to open a pipe would end it for its reader
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, 64))
	switch {
	case err != nil || len(start) == 0:
		return err
	case !tracefile.Is(start):
		return errors.New("it exists and is not a trace.bin, so it is not replaced")
	}
	return checkWritable(filepath.Dir(path)) // a new file takes its place
}

// Run runs the program on this process's own streams. It also returns the file that
// the program recorded to, or "". If the program died, its open spans run to then.
func (r Recording) Run(program *exec.Cmd) (end End, trace string, err error) {
	// The program, or one that it starts, may change its folder.
	path, err := filepath.Abs(r.Trace)
	if err != nil {
		return End{}, "", err
	}
	if r.Trace != "" && os.IsPathSeparator(r.Trace[len(r.Trace)-1]) {
		path += string(filepath.Separator)
	}
	program.Env = append(program.Environ(), "TIMING_TRACE="+path, "TIMING_TRACE_OWNER=")
	if r.Options != "" {
		words := strings.TrimPrefix(os.Getenv("TIMING_OPTIONS")+","+r.Options, ",")
		program.Env = append(program.Env, "TIMING_OPTIONS="+words)
	}
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr

	before, _ := os.Stat(r.Trace)
	end, err = Run(program)
	died := time.Now()
	if err != nil {
		return end, "", err
	}
	trace = r.find(strconv.Itoa(end.pid), before)
	f, err := os.OpenFile(trace, os.O_RDWR, 0)
	if err == nil {
		defer f.Close()
		_ = tracefile.MarkDeath(f, died) // whoever reads the file will hear what is wrong with it
	}
	return end, trace, nil
}

// find returns the file of a process that has ended, or "". before is what was at
// r.Trace when it started, which is no trace of this run.
func (r Recording) find(pid string, before os.FileInfo) string {
	path := strings.ReplaceAll(r.Trace, "%p", pid)
	after, err := os.Stat(path)
	folder := filepath.Dir(path)
	if err == nil && after.IsDir() {
		folder = path
	}
	// In a folder, or beside a file that another recorder holds, its name has its id. So
	// may those of earlier runs.
	var newest os.FileInfo
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		name := e.Name()
		ours := folder == path || strings.HasPrefix(name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+".")
		if !ours || e.IsDir() || !strings.HasSuffix(strings.TrimSuffix(name, filepath.Ext(name)), "."+pid) {
			continue
		}
		if file, err := e.Info(); err == nil && (newest == nil || file.ModTime().After(newest.ModTime())) {
			newest = file
		}
	}
	if newest != nil {
		return filepath.Join(folder, newest.Name())
	}
	if err != nil || !after.Mode().IsRegular() || before != nil && after.ModTime().Equal(before.ModTime()) {
		return ""
	}
	return path
}
