// Command typecheck parses and type-checks standard-library packages, with all
// that they import, on parallel workers. It prints the tree.
//
//	go run ./examples/typecheck [-workers 4] [-o trace.bin] [PACKAGE...]
//
// Each span has the attribute "package", so that with -o,
// "timingview top --split check=package trace.bin" ranks the packages.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
)

func main() {
	workers := flag.Int("workers", runtime.GOMAXPROCS(0), "how many packages to work on at once")
	output := flag.String("o", "", "also write a trace `file`")
	flag.Parse()
	packages := flag.Args()
	if len(packages) == 0 {
		packages = []string{"encoding/json", "go/types", "text/template"}
	}
	if err := run(os.Stdout, *output, *workers, packages); err != nil {
		fmt.Fprintln(os.Stderr, "typecheck:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, output string, workers int, packages []string) (err error) {
	if workers < 1 {
		return errors.New("there must be at least one worker")
	}
	var rec *timing.Recorder
	if output == "" {
		rec = timing.New()
	} else if rec, err = timing.Create(output); err != nil {
		return err
	}
	err = checkAll(rec, workers, packages)
	return errors.Join(err, pretty.Dump(out, rec.Snapshot()), rec.Close())
}
