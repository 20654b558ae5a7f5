package labels_test

import (
	"fmt"

	"github.com/timingview/timingview/labels"
)

// printer is a sink that looks only at finished spans.
type printer struct {
	labels.Discard
	paths *labels.Paths
}

func (p printer) End(s *labels.Span) {
	fmt.Println(p.paths.Names(s.Path), "wall", s.Wall, "self", s.Self)
}

// A source pairs BEGIN and END with a Stack, and hands the spans to a sink.
func Example() {
	paths := labels.NewPaths()
	gc := paths.Child(labels.Root, "gc")
	mark := paths.Child(gc, "mark")

	var sink labels.Sink = printer{paths: paths}
	stack := labels.Stack{Track: &labels.Track{ID: 1, Name: "vm"}}
	sink.Begin(stack.Push(1, gc, 0))
	sink.Begin(stack.Push(2, mark, 100))
	sink.End(stack.Pop(800, labels.Unknown))
	sink.End(stack.Pop(1000, labels.Unknown))
	// Output:
	// [gc mark] wall 700 self 700
	// [gc] wall 1000 self 300
}
