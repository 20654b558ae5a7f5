package html_test

import (
	"bytes"
	"fmt"
	"log"
	"net/http"

	"github.com/timingview/timingview/export/html"
	"github.com/timingview/timingview/timing"
)

func ExampleWrite() {
	rec := timing.New()
	defer rec.Close()
	t := rec.Track("vm")
	t.Begin("gc").End()
	t.Close()

	var page bytes.Buffer
	if err := html.Write(&page, rec.Events(), html.Options{Title: "one collection"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(http.DetectContentType(page.Bytes()))
	// Output: text/html; charset=utf-8
}
