package table_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

func ExampleTop() {
	rec := timing.New()
	defer rec.Close()
	t := rec.WallTrack("io")
	defer t.Close()
	t.Add("open", 20)
	t.Add("read", 300)

	rows := rec.Snapshot().Flat()
	if err := table.Sort(rows, "wall"); err != nil {
		log.Fatal(err)
	}
	if err := table.Top(os.Stdout, rows, table.CSV); err != nil {
		log.Fatal(err)
	}
	// Output:
	// name,count,wall_ns,self_wall_ns,cpu_ns,self_cpu_ns,iterations,min_wall_ns,avg_wall_ns,max_wall_ns,p50_wall_ns,p90_wall_ns,p99_wall_ns,open,forced,concurrent
	// read,1,300,300,,,1,300,300,300,300,300,300,0,0,0
	// open,1,20,20,,,1,20,20,20,20,20,20,0,0,0
}

// A JIT reports each unit that it compiles, and starts the next from zero.
func ExampleAppendCounters() {
	dir, err := os.MkdirTemp("", "units")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	clock := timingtest.NewClock()
	rec := timing.New(timing.WithClock(clock))
	defer rec.Close()
	t := rec.Track("jit")
	defer t.Close()

	view := rec.View()
	for _, unit := range []string{"f", "main"} {
		compile := t.Begin("compile")
		clock.Run(3 * time.Millisecond)
		regalloc := t.Begin("regalloc")
		clock.Run(time.Duration(len(unit)) * 3 * time.Millisecond)
		regalloc.End()
		compile.End()

		counters := view.Take()
		if err := table.AppendCounters(filepath.Join(dir, "all.txt"), unit, counters, "compile"); err != nil {
			log.Fatal(err)
		}
		if err := table.WriteCounters(filepath.Join(dir, unit+".txt"), counters); err != nil {
			log.Fatal(err)
		}
	}

	for _, name := range []string{"all.txt", "main.txt"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(string(text))
	}
	// Output:
	// == f ==
	// name      hits     wall  percent
	// compile      1  6.000ms   100.0%
	// regalloc     1  3.000ms    50.0%
	//
	// == main ==
	// name      hits      wall  percent
	// compile      1  15.000ms   100.0%
	// regalloc     1  12.000ms    80.0%
	//
	// compile:15000000
	// regalloc:12000000
}
