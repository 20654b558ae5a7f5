package query

import (
	"regexp"
	"slices"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

// copyPaths maps the paths of one table to those under base in another.
func copyPaths(from, to *labels.Paths, base labels.PathID) *events.PathMap[labels.PathID] {
	return events.NewPathMap(from, base, func(parent, _ labels.PathID, name string) labels.PathID {
		return to.Child(parent, name)
	})
}

// outermost maps each path to its shortest prefix that ends in a matching name,
// or to the root if it has none.
func outermost(paths *labels.Paths, match func(name string) bool) *events.PathMap[labels.PathID] {
	return events.NewPathMap(paths, labels.Root, func(top, path labels.PathID, name string) labels.PathID {
		if top == labels.Root && match(name) {
			return path
		}
		return top
	})
}

// Matcher returns the rule by which every label that a user names is looked up. It
// reports whether a name is one of the patterns, or is matched whole by one. A
// pattern that is no regular expression is just a name, such as "f(".
func Matcher(patterns ...string) func(name string) bool {
	var expressions []*regexp.Regexp
	for _, p := range patterns {
		if _, err := regexp.Compile(p); err != nil || regexp.QuoteMeta(p) == p {
			continue
		}
		if re, err := regexp.Compile(`^(?s:` + p + `)$`); err == nil {
			expressions = append(expressions, re)
		}
	}
	return func(name string) bool {
		matches := func(re *regexp.Regexp) bool { return re.MatchString(name) }
		return slices.Contains(patterns, name) || slices.ContainsFunc(expressions, matches)
	}
}
