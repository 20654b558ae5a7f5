package pretty_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
)

func TestANoteOfOneIsSingular(t *testing.T) {
	for text, want := range map[string]string{
		"spans were still open":                                    "span was still open",
		"stray commas were skipped":                                "stray comma was skipped",
		"spans and marks were not timed, since they were captured": "span or mark was not timed, since it was captured",
		"spans have no cpu value, and add nothing to it":           "span has no cpu value, and adds nothing to it",
		"spans passed the cap, and count as (overflow)":            "span passed the cap, and counts as (overflow)",
		"tracks have no CPU time: 1,024 goroutines were pinned":    "track has no CPU time: 1,024 goroutines were pinned",
		"widgets were lost":                                        "widgets were lost",
	} {
		assert.Equal(t, "1 "+want+": spans were", pretty.Note(labels.Note{Text: text, Name: "spans were", Count: 1}))
		assert.Equal(t, "2 "+text, pretty.Note(labels.Note{Text: text, Count: 2}))
	}
}
