package events

import (
	"regexp"
	"slices"
)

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
