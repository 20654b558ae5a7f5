package timingview_test

import (
	"fmt"
	"io/fs"

	"github.com/timingview/timingview"
)

func Example() {
	fmt.Println(fs.Glob(timingview.Sources, "timing/doc.go"))
	// Output: [timing/doc.go] <nil>
}
