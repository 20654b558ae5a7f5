// Timed uses the library as a newcomer does: it records to a file and prints the dump.
package main

import (
	"fmt"
	"os"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
)

func main() {
	rec, err := timing.Create("trace.bin")
	check(err)
	t := rec.Track("vm")
	gc := t.Begin("gc")
	for range 3 {
		t.Begin("mark").End()
	}
	gc.End()
	t.Close()
	check(pretty.Dump(os.Stdout, rec.Snapshot()))
	check(rec.Close())
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
