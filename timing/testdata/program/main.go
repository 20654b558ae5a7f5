// Program plays the parts that tests need a process of their own for.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/trace"
	"strings"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/sandbox"
)

func main() {
	switch os.Args[1] {
	case "record":
		record(os.Args[2])
	case "spawn":
		spawn()
	case "groups":
		if os.Getgid() != os.Getegid() {
			fmt.Println("differ")
		}
	case "deadlock":
		deadlock(os.Args[2])
	case "late":
		lateOptions()
	case "sandbox":
		sandboxLate()
	case "flight":
		besideFlightRecorder()
	}
}

// record times one span, and prints its process id, its file and Close's error.
func record(name string) {
	rec := timing.FromEnv()
	if rec != timing.FromEnv() || (rec != nil) != (rec == timing.Default()) {
		panic("FromEnv and Default disagree")
	}
	timing.Time(name).End()
	if timing.Pool().Snapshot().Find(name) == nil {
		panic("the pool lost a span")
	}
	fmt.Printf("%d\t%s\t%v\n", os.Getpid(), rec.Path(), rec.Close())
}

// spawn runs a child while its own recording is live, and one after it is closed.
func spawn() {
	child := func(name string) {
		cmd := exec.Command(os.Args[0], "record", name)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			panic(err)
		}
	}
	timing.FromEnv()
	child("during")
	record("parent")
	child("after")
}

// deadlock blocks for ever, after enough spans to start all background work.
func deadlock(kind string) {
	var rec *timing.Recorder
	switch kind {
	case "memory":
		rec = timing.New(timing.WithGCStats())
	case "stream":
		rec = timing.Stream(io.Discard)
	case "file":
		rec = timing.FromEnv()
	case "ring":
		rec = timing.FromEnv(timing.WithRing(1 << 20))
	}
	t := rec.Track("main")
	padding := labels.String("padding", strings.Repeat("x", 1000))
	for range 6000 {
		t.Begin("work", padding).End()
	}
	runtime.GC()
	t.Begin("stuck")
	select {}
}

// lateOptions records before it names its options, as a program does whose packages
// have spans in their init functions.
func lateOptions() {
	timing.Begin("init").End()
	rec := timing.FromEnv(timing.WithRing(1<<20), timing.WithSlowest("work", 3))
	for range 1_000_000 {
		timing.Begin("work").End()
	}
	fmt.Printf("%d\t%s\t%v\n", os.Getpid(), rec.Path(), rec.Close())
}

// sandboxLate enters a sandbox in mid run, and then does all that needs the kernel.
func sandboxLate() {
	rec := timing.FromEnv()
	t := rec.Track("main")
	work := func() {
		for range 100_000 {
			t.Begin("work").End()
		}
		time.Sleep(time.Millisecond)
		done := make(chan struct{})
		go func() {
			rec.Snapshot()
			close(done)
		}()
		<-done
	}
	work()
	if err := sandbox.Enter(); err != nil {
		panic(err)
	}
	work()
	fmt.Fprint(os.Stderr, t.Count(labels.Cycles))
	work()
	fmt.Printf("%d\t%s\t%v\n", os.Getpid(), rec.Path(), rec.Close())
}

func besideFlightRecorder() {
	flight := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	if err := flight.Start(); err != nil {
		panic(err)
	}
	defer flight.Stop()
	rec := timing.FromEnv(timing.WithScheduler())
	s := timing.Begin("sleep")
	time.Sleep(10 * time.Millisecond)
	s.End()
	fmt.Printf("%d\t%s\t%v\n", os.Getpid(), rec.Path(), rec.Close())
}
