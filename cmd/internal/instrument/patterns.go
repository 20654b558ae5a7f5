package instrument

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/timingview/timingview"
	"github.com/timingview/timingview/cmd/internal/instrument/wrap"
)

// An identity is what a pattern can know of a package.
type identity struct {
	ImportPath string
	Name       string // only "main" matters
	Standard   bool
}

// withoutTestSuffix makes "p" of the names that go test gives to p and to its
// external tests: "p [p.test]" and "p_test [p.test]".
func withoutTestSuffix(importPath string) string {
	importPath, _, forTest := strings.Cut(importPath, " [")
	if forTest {
		return strings.TrimSuffix(importPath, "_test")
	}
	return importPath
}

// unsafeToWrap are the standard packages that run where the recorder cannot: inside
// the runtime, after a fork, or with preemption off. crypto/internal checks its own
// code, and testing would time its own measuring.
var unsafeToWrap = []string{"runtime", "internal", "sync", "syscall", "unsafe", "crypto/internal", "testing"}

// canWrap reports whether the package's functions can become spans.
func (p identity) canWrap() bool {
	if p.Standard {
		return !slices.ContainsFunc(unsafeToWrap, func(folder string) bool { return within(p.ImportPath, folder) })
	}
	return !p.isRecorder()
}

func (p identity) isRecorder() bool {
	folder, ours := strings.CutPrefix(p.ImportPath, module+"/")
	_, err := fs.Stat(timingview.Sources, folder)
	return ours && err == nil
}

// is reports whether the package is one that a pattern, without its functions, names.
func (p identity) is(pattern string) bool {
	switch pattern {
	case "all":
		return true
	case "std":
		return p.Standard
	case "main":
		return p.Name == "main"
	}
	return pattern == path.Base(p.ImportPath) || matchesPath(pattern, p.ImportPath)
}

// matchesPath follows the go command: "..." is any text, and "net/..." has net too.
func matchesPath(pattern, importPath string) bool {
	if !strings.Contains(pattern, "...") {
		return pattern == importPath
	}
	if folder, ok := strings.CutSuffix(pattern, "/..."); ok && matchesPath(folder, importPath) {
		return true
	}
	prefix, _, _ := strings.Cut(pattern, "...")
	if !strings.HasPrefix(importPath, prefix) {
		return false // as for most packages, and sooner than by compiling an expression
	}
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\.\.`, ".*")
	matched, _ := regexp.MatchString("^"+expression+"$", importPath)
	return matched
}

// functionPart is how the FUNCTION of a pattern PACKAGE.FUNCTION looks.
var functionPart = regexp.MustCompile(`^[\pL_*(][\pL\pN_*().]*$`)

// selection returns the function names, with their wildcards, that a pattern picks
// in the package that namesPackage looks for. Both parts of PACKAGE.FUNCTION may hold
// dots, so each dot is tried as the one between them.
func selection(pattern string, namesPackage func(pattern string) bool) (names []string) {
	if namesPackage(pattern) {
		return []string{"*"}
	}
	pattern = strings.ReplaceAll(pattern, "[...]", "") // as in a generic function's label
	for i, c := range pattern {
		if c == '.' && functionPart.MatchString(pattern[i+1:]) && namesPackage(pattern[:i]) {
			names = append(names, pattern[i+1:])
		}
	}
	return names
}

// selected returns the names that any of the patterns picks in the package.
func (p identity) selected(patterns []string) (names []string) {
	for _, pattern := range patterns {
		names = append(names, selection(pattern, p.is)...)
	}
	return names
}

// chooser returns the choice of functions that names make. In a name "*" is any
// text, but for that of "(*T)". A function that is named in full is always wrapped.
func chooser(names []string) func(string) wrap.Choice {
	toExpression := strings.NewReplacer(`\(\*`, `\(\*`, `\*`, ".*")
	var expressions []string
	for _, name := range names {
		expressions = append(expressions, toExpression.Replace(regexp.QuoteMeta(name)))
	}
	anyOf := regexp.MustCompile("^(" + strings.Join(expressions, "|") + ")$")
	return func(name string) wrap.Choice {
		switch {
		case slices.Contains(names, name):
			return wrap.Always
		case anyOf.MatchString(name):
			return wrap.UnlessSmall
		}
		return wrap.Leave
	}
}
