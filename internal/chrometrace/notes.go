package chrometrace

import "github.com/timingview/timingview/internal/notes"

var (
	noteStranger = notes.Define("no-phase", `array element without a "ph" field was left out`,
		`array elements without a "ph" field were left out`)
	noteComma = notes.Define("stray-comma", "stray comma was skipped",
		"stray commas were skipped")
	noteCutShort = notes.Define("event-cut", "event was cut short and left out",
		"events were cut short and left out")
	noteOtherKind = notes.Define("other-kind", "event of another kind than spans and instants was left out",
		"events of other kinds than spans and instants were left out")
	noteNoDur = notes.Define("no-dur", "X event without a usable dur was left out",
		"X events without a usable dur were left out")
	noteNegativeDur = notes.Define("negative-dur", "X event with a negative dur was left out",
		"X events with a negative dur were left out")
	noteClangTotal = notes.Define("clang-total", `of clang's "Total" summaries was left out, since it repeats other spans' time`,
		`clang's "Total" summaries were left out, since they repeat other spans' time`)
	noteNoTime = notes.Define("no-ts", "event without a usable ts was left out",
		"events without a usable ts were left out")
	noteNegativeCPU = notes.Define("negative-cpu", "negative CPU time was taken as unknown",
		"negative CPU times were taken as unknown")
	noteOverlap = notes.Define("overlapped", "span overlapped another on its thread, and counts beside it",
		"spans overlapped another on their thread, and count beside it")
	noteRounding = notes.Define("rounded", "span overlapped another by no more than rounding, and nests as usual",
		"spans overlapped another by no more than rounding, and nest as usual")
	noteRawNames = notes.Define("raw-names", "",
		"names have backslashes that are not escaped, which were kept as they are")
	noteNoBegin = notes.Define("no-begin", "end event without a begin was left out",
		"end events without a begin were left out")
	noteNoBracket = notes.Define("no-bracket", "",
		"the JSON has no closing bracket, so the trace may be incomplete")
	noteSection = notes.Define("other-section", "",
		"a section that holds no trace events was left out")
)
