package child

import (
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
	trace = r.find(strconv.Itoa(end.PID), before)
	if f, err := os.OpenFile(trace, os.O_RDWR, 0); err == nil {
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
	// In a folder, or beside a file that another recorder holds, its name has its id.
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		name := e.Name()
		ours := folder == path || strings.HasPrefix(name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+".")
		if ours && strings.HasSuffix(strings.TrimSuffix(name, filepath.Ext(name)), "."+pid) {
			return filepath.Join(folder, name)
		}
	}
	if err != nil || !after.Mode().IsRegular() || before != nil && after.ModTime().Equal(before.ModTime()) {
		return ""
	}
	return path
}
