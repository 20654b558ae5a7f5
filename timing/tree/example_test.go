package tree_test

import (
	"fmt"
	"log"
	"time"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func ExampleOf() {
	// Any source will do: a recorder's events, a trace.bin, or this log.
	src := labels.NewLog(labels.Info{})
	gc := src.Info().Paths.Child(labels.Root, "gc")
	mark := src.Info().Paths.Child(gc, "mark")
	stack := labels.Stack{Track: &labels.Track{ID: 1}}
	src.Begin(stack.Push(1, gc, 0))
	src.Begin(stack.Push(2, mark, 1000))
	src.End(stack.Pop(8000, labels.Unknown))
	src.End(stack.Pop(9000, labels.Unknown))

	t, err := tree.Of(src)
	if err != nil {
		log.Fatal(err)
	}
	for n := range t.All() {
		fmt.Println(n.Path(), time.Duration(n.Wall), "self", time.Duration(n.Self))
	}
	// Output:
	// [gc] 9µs self 2µs
	// [gc mark] 7µs self 7µs
}
