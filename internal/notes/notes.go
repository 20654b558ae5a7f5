// Package notes defines kinds of note, and adds notes up.
package notes

import (
	"cmp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// A Kind is a note without its name and count.
type Kind labels.Note

// Overflow is the id of the note on spans that count as [labels.Overflow].
const Overflow = "overflow"

// Unmatched is the id of the notes that a filter found nothing to apply to. Of
// several traces, such a note holds only if it holds of each.
const Unmatched = "unmatched"

var byText = map[string]Kind{}

// Define returns a kind, with its wording for one and for several. A note that
// counts nothing has only the second. Call it for a variable of a package.
func Define(id, one, several string) Kind {
	k := Kind{Kind: id, Singular: one, Text: several}
	byText[several] = k
	return k
}

// Recognize completes a note from a file that held only its text, name and count.
func Recognize(n labels.Note) labels.Note {
	if k, ok := byText[n.Text]; ok {
		return k.Note(n.Name, n.Count)
	}
	return n
}

// Note returns a note of this kind.
func (k Kind) Note(name string, count int64) labels.Note {
	k.Name, k.Count = name, count
	return labels.Note(k)
}

// Is reports whether n is of this kind.
func (k Kind) Is(n labels.Note) bool { return n.Kind == k.Kind }

// Send gives a sink a note of this kind, unless count is 0.
func (k Kind) Send(sink labels.Sink, name string, count int64) {
	if count > 0 {
		sink.Event(events.Note(k.Note(name, count)))
	}
}

// Say gives a sink a note that counts nothing.
func Say(sink labels.Sink, id, text, name string) {
	sink.Event(events.Note(labels.Note{Kind: id, Text: text, Name: name}))
}

// A List adds up notes, in order of first appearance. As a sink it takes notes and
// ignores the rest. The zero value is empty.
type List struct {
	labels.Discard
	All []labels.Note
	// Names is how many names are listed for one text, or 0 for 20. The rest are
	// counted together, under no name.
	Names int

	index map[[2]string]int
	named map[string]int
}

// Event implements labels.Sink.
func (l *List) Event(e labels.Event) {
	if n, ok := e.Detail.(*labels.Note); ok {
		l.Add(*n)
	}
}

// Add adds notes.
func (l *List) Add(notes ...labels.Note) {
	for _, n := range notes {
		if l.index == nil {
			l.index, l.named = map[[2]string]int{}, map[string]int{}
		}
		i, ok := l.index[[2]string{n.Text, n.Name}]
		if !ok && l.named[n.Text] >= cmp.Or(l.Names, 20) {
			n.Name = ""
			i, ok = l.index[[2]string{n.Text, ""}]
		}
		if ok {
			l.All[i].Count += n.Count
			continue
		}
		l.index[[2]string{n.Text, n.Name}] = len(l.All)
		l.named[n.Text]++
		l.All = append(l.All, n)
	}
}

// Merge adds the notes of another trace.
func (l *List) Merge(other []labels.Note) {
	own := l.All
	*l = List{Names: l.Names}
	for _, n := range own {
		if n.Kind != Unmatched || slices.Contains(other, n) {
			l.Add(n)
		}
	}
	for _, n := range other {
		if n.Kind != Unmatched {
			l.Add(n)
		}
	}
}

// Count adds a note of a kind, unless count is 0.
func (l *List) Count(k Kind, name string, count int64) {
	if count > 0 {
		l.Add(k.Note(name, count))
	}
}

// Replay sends the notes to a sink.
func (l *List) Replay(sink labels.Sink) {
	for _, n := range l.All {
		sink.Event(events.Note(n))
	}
}
