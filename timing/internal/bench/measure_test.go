//go:build linux || darwin || freebsd

// Package bench_test times each recording call beside a peer, as an unprivileged user
// under a seccomp filter. It is a package of its own so that it links no more of the
// runtime than a program would.
package bench_test

import (
	"flag"
	"log"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/timing/internal/sandbox"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" && flag.Lookup("test.cpuprofile").Value.String() == "" {
		if err := sandbox.Enter(); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
	os.RemoveAll(scratch())
}

// A job does n operations, with its set-up and tear-down.
type job func(n int)

func cpuTime(clock int32) time.Duration {
	var ts unix.Timespec
	if err := unix.ClockGettime(clock, &ts); err != nil {
		panic(err)
	}
	return time.Duration(ts.Nano())
}

// cost returns the nanoseconds of the whole process's CPU time for one operation, so
// that background work counts.
func (j job) cost(n int) float64 {
	before := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
	j(n)
	return float64(cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)-before) / float64(n)
}

// countFor returns how many operations take about d.
func (j job) countFor(d time.Duration) int {
	for n := 10; ; n *= 4 {
		if each := j.cost(n); each*float64(n) > float64(d/4) {
			return int(float64(d)/each) + 1
		}
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// versus has two jobs take turns, so that a change in the machine's speed touches
// both alike, and reports their medians. A turn has count operations or, if that is
// 0, as many as take 40 ms.
func versus(b *testing.B, count int, ours, peer job) {
	ourCount, peerCount := count, count
	if count == 0 {
		ourCount, peerCount = ours.countFor(40*time.Millisecond), peer.countFor(40*time.Millisecond)
	}
	var ourCosts, peerCosts []float64
	for b.Loop() {
		runtime.GC()
		ourCosts = append(ourCosts, ours.cost(ourCount))
		runtime.GC()
		peerCosts = append(peerCosts, peer.cost(peerCount))
	}
	report(b, median(ourCosts), median(peerCosts))
}

func report(b *testing.B, ours, peer float64) {
	b.ReportMetric(ours, "ns/op")
	b.ReportMetric(peer, "peer-ns/op")
	b.ReportMetric(peer/ours, "peer/ours")
}
