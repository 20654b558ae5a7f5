// Command lua runs Lua programs on gopher-lua, records what the VM does in
// trace.bin, and prints the tree.
//
//	go run ./examples/lua [-o trace.bin] [-extra-cpu 20] [-extra-sleep 5ms] [PROGRAM.lua...]
//
// Without arguments it runs the programs in ./programs. The two -extra flags
// plant regressions for "timingview diff" to find.
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
)

//go:embed programs/*.lua
var programs embed.FS

type config struct {
	output     string
	extraCPU   int
	extraSleep time.Duration
	files      []string
}

func main() {
	var c config
	flag.StringVar(&c.output, "o", "trace.bin", "the trace `file` to write")
	flag.IntVar(&c.extraCPU, "extra-cpu", 0, "do this `percent` more work in the phase \"sieve\"")
	flag.DurationVar(&c.extraSleep, "extra-sleep", 0, "wait this much longer in the phase \"flush\"")
	flag.Parse()
	c.files = flag.Args()

	// Go's collector would land in a different phase on each run of so short a
	// program, so let it run only when memory calls for it.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)

	if err := run(c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "lua:", err)
		os.Exit(1)
	}
}

func run(c config, out io.Writer) error {
	rec, err := timing.Create(c.output)
	if err != nil {
		return err
	}
	err = runAll(rec, c)
	return errors.Join(err, pretty.Dump(out, rec.Snapshot()), rec.Close())
}

func runAll(rec *timing.Recorder, c config) error {
	t := rec.Track("vm")
	defer t.Close()
	defer t.Begin("lua").End()

	files, read := c.files, os.ReadFile
	if len(files) == 0 {
		files, _ = fs.Glob(programs, "programs/*.lua") // only a bad pattern fails
		read = programs.ReadFile
	}

	t.Mark("start")
	vm := newVM(t, c)
	defer vm.state.Close()
	t.Mark("ready")
	for _, file := range files {
		source, err := read(file)
		if err != nil {
			return err
		}
		if err := vm.exec(filepath.Base(file), source); err != nil {
			return err
		}
	}
	t.Mark("done")
	return nil
}
