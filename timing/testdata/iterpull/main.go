// Iterpull uses tracks beside iter.Pull. In all modes but the last, the runtime would
// end it if they pinned their goroutines.
package main

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"github.com/timingview/timingview/timing"
)

func main() {
	rec := timing.FromEnv()
	inSpan := func(work func()) {
		t := rec.Track("main")
		defer t.Close()
		defer t.Begin("span").End()
		work()
	}
	pull := func(seq iter.Seq[int]) func() {
		next, _ := iter.Pull(seq)
		return func() { next() }
	}
	numbers := slices.Values([]int{1, 2, 3})
	switch os.Args[1] {
	case "argument":
		inSpan(pull(numbers))
	case "inside":
		pull(func(yield func(int) bool) { inSpan(func() { yield(1) }) })()
	case "handed over":
		inSpan(func() {
			next, done := pull(numbers), make(chan struct{})
			go func() {
				next()
				close(done)
			}()
			<-done
		})
	case "apart":
		pull(numbers)()
		inSpan(func() {})
	}
	fmt.Printf("%d\t%s\t%v\n", os.Getpid(), rec.Path(), rec.Close())
}
