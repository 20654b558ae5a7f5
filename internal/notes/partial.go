package notes

// PartialSuffix ends the name of a label that was recorded for only a part of the run.
// Being in the name, it reaches every output.
const PartialSuffix = " (partial)"

// SwitchedOff is the note that explains the suffix.
var SwitchedOff = Define("switched-off",
	"function was too hot and short to time and was switched off, so it is marked"+PartialSuffix+
		" and its later calls count as its callers' own",
	"functions were too hot and short to time and were switched off, so they are marked"+PartialSuffix+
		" and their later calls count as their callers' own")
