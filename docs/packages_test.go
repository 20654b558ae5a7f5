package docs

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/timingview/timingview"

// need skips a test that lacks a program, or fails it under TIMINGVIEW_CI.
func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		require.Empty(t, os.Getenv("TIMINGVIEW_CI"), err)
		t.Skip(err)
	}
}

// output returns what a program prints, run in the root of the repository.
func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	need(t, program)
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = root, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)
	return out
}

// A pkg is a package of the module, as "go list" describes it.
type pkg struct {
	ImportPath, Name, Dir, Doc                         string
	GoFiles, IgnoredGoFiles, TestGoFiles, XTestGoFiles []string
}

// listed keeps the answer of "go list" for the other tests.
var listed []byte

func packages(t *testing.T) []pkg {
	t.Helper()
	if listed == nil {
		listed = output(t, "go", "list", "-json", "./...")
	}
	var all []pkg
	for d := json.NewDecoder(bytes.NewReader(listed)); d.More(); {
		var p pkg
		require.NoError(t, d.Decode(&p))
		all = append(all, p)
	}
	return all
}

func (p pkg) path() string { return strings.TrimPrefix(p.ImportPath, module+"/") }

// parse returns the package's tests or its other files, for every system.
func (p pkg) parse(t *testing.T, fset *token.FileSet, tests bool) []*ast.File {
	t.Helper()
	var files []*ast.File
	for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles, p.TestGoFiles, p.XTestGoFiles) {
		if strings.HasSuffix(name, "_test.go") == tests {
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.ParseComments)
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	return files
}

// runs reports whether "go test" runs an example, and does not just compile it.
func runs(e *doc.Example) bool { return e.Output != "" || e.EmptyOutput }

func TestPublicPackagesHaveADocAndAnExample(t *testing.T) {
	for _, p := range packages(t) {
		if p.Name == "main" || len(p.GoFiles) == 0 || strings.Contains(p.ImportPath, "/internal/") {
			continue
		}
		assert.NotEmpty(t, p.Doc, "%s has no doc comment", p.path())
		examples := doc.Examples(p.parse(t, token.NewFileSet(), true)...)
		assert.True(t, slices.ContainsFunc(examples, runs), "%s has no example with an Output comment", p.path())
	}
}

// unindented makes lines comparable however deep they stand.
func unindented(lines []string) string {
	text := "\n"
	for _, line := range lines {
		if words := strings.Fields(line); len(words) > 0 {
			text += strings.Join(words, " ") + "\n"
		}
	}
	return text
}

// testedCode returns the text of each test file, less the examples that do not
// run, and of each example program that has tests.
func testedCode(t *testing.T) []string {
	var texts []string
	for _, p := range packages(t) {
		fset := token.NewFileSet()
		files := p.parse(t, fset, true)
		if len(files) > 0 && strings.HasPrefix(p.path(), "examples/") {
			files = append(files, p.parse(t, fset, false)...)
		}
		for _, file := range files {
			data, err := os.ReadFile(fset.File(file.Pos()).Name())
			require.NoError(t, err)
			for _, e := range doc.Examples(file) {
				if !runs(e) {
					clear(data[fset.Position(e.Code.Pos()).Offset:fset.Position(e.Code.End()).Offset])
				}
			}
			texts = append(texts, unindented(strings.Split(string(data), "\n")))
		}
	}
	return texts
}

func TestGoBlocksAreTestedCode(t *testing.T) {
	code := strings.Join(testedCode(t), "\x00")
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.language == "go" && !strings.Contains(code, unindented(b.lines)) {
				t.Errorf("%s is not consecutive lines of examples/, a test, or an Example with an Output comment", b.place)
			}
		}
	}
}
