package chrometrace_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/timing/tree"
)

func ExampleRead() {
	trace, err := chrometrace.Read(strings.NewReader(`[
		{"ph": "X", "name": "mark", "ts": 10, "dur": 70},
		{"ph": "X", "name": "gc", "ts": 0, "dur": 100}
	]`), chrometrace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	t, err := tree.Of(trace)
	if err != nil {
		log.Fatal(err)
	}
	for n := range t.All() {
		fmt.Println(n.Path(), time.Duration(n.Self))
	}
	// Output:
	// [gc] 30µs
	// [gc mark] 70µs
}
