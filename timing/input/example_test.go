package input_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/tree"
)

func ExampleOpen() {
	stdin := strings.NewReader(`[{"ph": "X", "name": "parse", "ts": 0, "dur": 1500}]`)
	f, err := input.Open("-", input.Options{Stdin: stdin})
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	t, err := tree.Of(f)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Info.Format, t.Total("parse"))
	// Output: Chrome Trace Event JSON 1.5ms
}
