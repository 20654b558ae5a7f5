package diff

import (
	"slices"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// lossNotes are the kinds of note which say that a trace lacks some of its run.
var lossNotes = []string{
	"bytes-lost", "chunks-dropped", "chunks-missing", "cut-short", "damaged", "ends-early", "event-cut",
	"gzip-cut", "no-bracket", "senseless", "spans-dropped", "spans-missing", "write-failed", "zip-cut", "zstd-cut",
}

// gaps returns a sentence for each way in which the new runs of a program are less whole
// than the old ones. A run that died must not pass for a fast one.
func (p *program) gaps() (gaps []string) {
	before, after := p.runs[oldSide], p.runs[newSide]
	say := func(holds bool, gap string) {
		if holds && p.name != "" {
			gaps = append(gaps, p.name+": "+gap)
		} else if holds {
			gaps = append(gaps, gap)
		}
	}
	if len(before) == 0 || len(after) == 0 {
		say(len(after) == 0, "there is no new run with spans")
		say(len(before) == 0 && p.name == "", "there is no old run with spans")
		return gaps
	}
	say(len(after) < len(p.all[newSide]) && len(before) == len(p.all[oldSide]), "a new run has no spans, as no old run did")

	closed := slices.IndexFunc(before, func(t *tree.Tree) bool { return t.Info.State == labels.Closed })
	say(closed >= 0 && slices.ContainsFunc(after, func(t *tree.Tree) bool {
		// A stream that breaks off has no state, and nor have the formats of other tools.
		return t.Info.State > labels.Closed || t.Info.State == 0 && t.Info.Format == before[closed].Info.Format
	}), "a new run was not closed, as an old run was: its program died, or is still running")
	say(closed < 0 && p.stoppedEarly(),
		"a new run did much less than any old one, and was not closed: close the recorder, to show that it finished")

	open := func(n *tree.Node) bool { return n != nil && n.Flagged(labels.Open) > 0 }
	say(slices.ContainsFunc(p.total().nodes(newSide), open) && !slices.ContainsFunc(p.total().nodes(oldSide), open),
		"a new run stopped with spans open, as no old run did")

	had := losses(before)
	for _, n := range losses(after) {
		say(!slices.ContainsFunc(had, func(old labels.Note) bool { return old.Kind == n.Kind }),
			"a new run is not whole: "+report.Note(n))
	}
	return gaps
}

// stoppedEarly reports whether a new run that was not closed has far fewer spans, and
// far less time, than any old run. Where none is closed, that is the only sign.
func (p *program) stoppedEarly() bool {
	const enough = 0.75
	all := p.total()
	fewest, shortest := all.values(nil, oldSide, callCount)[0], all.values(nil, oldSide, selfTime)[0]
	for i, n := range all.nodes(newSide) {
		if p.runs[newSide][i].Info.State > labels.Closed &&
			all.read(&n.Stats, callCount) < enough*fewest && all.read(&n.Stats, selfTime) < enough*shortest {
			return true
		}
	}
	return false
}

// losses returns the first note of each kind that tells of a loss.
func losses(runs []*tree.Tree) (found []labels.Note) {
	for _, t := range runs {
		for _, n := range t.Notes() {
			if slices.Contains(lossNotes, n.Kind) && !slices.ContainsFunc(found, func(o labels.Note) bool { return o.Kind == n.Kind }) {
				found = append(found, n)
			}
		}
	}
	return found
}
