// Shipped has spans, and nothing that reads them.
package main

import (
	"fmt"

	"github.com/timingview/timingview/timing"
)

func state(begin func() timing.Span) string {
	begin().End()
	s := begin()
	defer s.End()
	if s == (timing.Span{}) {
		return "off"
	}
	return "on"
}

func main() {
	defer timing.FromEnv().Close()
	fmt.Printf("Begin %s, Time %s\n", state(func() timing.Span { return timing.Begin("begin") }),
		state(func() timing.Span { return timing.Time("time") }))
}
