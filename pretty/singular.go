package pretty

import (
	"slices"
	"strings"
)

// What notes count, and the words that agree with it.
var (
	subjects = []string{"spans", "marks", "events", "readings", "bytes", "chunks", "tracks", "traces", "logs", "commas"}
	verbs    = map[string]string{
		"were": "was", "are": "is", "have": "has", "do": "does", "had": "had",
		"lack": "lacks", "count": "counts", "hold": "holds", "show": "shows", "add": "adds",
		"began": "began", "passed": "passed",
	}
	pronouns = map[string]string{"they": "it", "them": "it", "their": "its"}
)

// singular rewrites a note's text for a count of one. It leaves alone a text
// whose subject it does not know, and whatever follows a colon.
func singular(text string) string {
	clause, _, _ := strings.Cut(text, ":")
	words := strings.Split(clause, " ")
	subject := slices.IndexFunc(words, func(w string) bool { return slices.Contains(subjects, w) })
	if subject < 0 || subject > 1 {
		return text
	}
	words[subject] = strings.TrimSuffix(words[subject], "s")
	if len(words) > 2 && words[1] == "and" && slices.Contains(subjects, words[2]) {
		words[1], words[2] = "or", strings.TrimSuffix(words[2], "s")
	}
	first := true
	for i := subject + 1; i < len(words); i++ {
		if verb, ok := verbs[words[i]]; ok && (first || words[i-1] == "and" || words[i-1] == "it") {
			words[i], first = verb, false
		} else if pronoun, ok := pronouns[words[i]]; ok {
			words[i] = pronoun
		}
	}
	return strings.Join(words, " ") + text[len(clause):]
}
