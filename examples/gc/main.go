// Command gc is a mark-and-sweep collector with parallel markers. Like a real
// collector's log, it prints the phases of each cycle as that cycle ends, which
// needs no trace file; then it prints the sums of the whole run. With TIMING_TRACE set
// it writes a file too.
//
//	go run ./examples/gc [-markers 4] [-cycles 3]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing"
)

// The program keeps this many binary trees alive, in a heap three times their size.
const (
	trees     = 64
	treeDepth = 11
	treeCells = 1<<treeDepth - 1
	heapCells = 3 * trees * treeCells
)

func main() {
	markers := flag.Int("markers", 4, "how many goroutines mark")
	cycles := flag.Int("cycles", 3, "how many collections to run")
	flag.Parse()
	if err := run(os.Stdout, *markers, *cycles); err != nil {
		fmt.Fprintln(os.Stderr, "gc:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, markers, cycles int) error {
	if markers < 1 {
		return errors.New("a collector needs at least one marker")
	}
	rec := timing.FromEnv()
	if rec == nil {
		rec = timing.New()
	}
	defer rec.Close()
	t := rec.Track("mutator")
	defer t.Close()

	h := newHeap(heapCells, markers)
	h.roots = make([]ref, trees)
	random := rand.New(rand.NewPCG(1, 2))
	for range cycles {
		mutate := t.Begin("mutate")
		for len(h.free) >= treeCells {
			h.roots[random.IntN(trees)] = build(h, treeDepth)
		}
		mutate.End()
		if err := pretty.Each(out, h.collect(t)); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "\nthe whole run:")
	return pretty.Dump(out, rec.Snapshot())
}

func build(h *heap, depth int) ref {
	if depth == 0 {
		return 0
	}
	return h.alloc(build(h, depth-1), build(h, depth-1))
}
