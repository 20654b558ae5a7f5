package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// suiteSource is a package's tests, given its name and how long its work takes. That is time
// on a clock of its own, so that no load on the machine can change a verdict.
const suiteSource = `package %[1]s

import (
	"testing"
	"time"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

var clock = timingtest.NewClock()

func TestMain(m *testing.M) {
	defer timing.FromEnv(timing.WithClock(clock)).Close()
	m.Run()
}

func %[1]sWork() {
	defer timing.Begin("%[1]s work").End()
	clock.Wait(%[2]d * time.Millisecond)
}

func TestWork(t *testing.T) {
	for range 5 {
		%[1]sWork()
	}
}

func BenchmarkWork(b *testing.B) {
	for b.Loop() {
		%[1]sWork()
	}
}
`

// newSuite returns a module with a package for each letter. That of a capital is three
// times as slow.
func newSuite(t *testing.T, letters string) string {
	if testing.Short() {
		t.Skip("builds programs")
	}
	const module = "github.com/timingview/timingview"
	project, err := filepath.Abs("../..")
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(project, "go.sum"))
	require.NoError(t, err)
	files := map[string]string{
		"go.mod": fmt.Sprintf("module example.com/suite\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, project),
		"go.sum": string(sums),
	}
	for _, letter := range letters {
		name, took := string(unicode.ToLower(letter)), 20
		if unicode.IsUpper(letter) {
			took *= 3
		}
		files[name+"/work_test.go"] = fmt.Sprintf(suiteSource, name, took)
	}
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// recordSuite returns a folder with the traces of one run of go test.
func recordSuite(t *testing.T, letters string, args ...string) string {
	folder := t.TempDir()
	cmd := exec.Command("go", append([]string{"test", "-mod=mod", "-vet=off", "-ldflags=-s", "-count=1", "./..."}, args...)...)
	cmd.Dir, cmd.Env = newSuite(t, letters), append(os.Environ(), "TIMING_TRACE="+folder, "GOWORK=off")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return folder
}

func gate(before, after string) (code int, stdout, stderr string) {
	var out, notes strings.Builder
	code = run([]string{"diff", "--fail-over", "10%", before, after}, nil, &out, &notes)
	return code, out.String(), notes.String()
}

func TestDiffOfGoTestsBenchmark(t *testing.T) {
	t.Parallel()
	record := func(letters, calls string) string {
		return recordSuite(t, letters, "-run", "^$", "-bench", ".", "-benchtime", calls)
	}
	// As under a fixed -benchtime, the slower one makes fewer calls in the same time.
	code, out, notes := gate(record("a", "30x"), record("A", "10x"))
	assert.Equal(t, 1, code, notes)
	assert.Contains(t, notes, "a work: self wall time per call")
	assert.Contains(t, out, "per call")
}

func TestDiffOfGoTestsPackages(t *testing.T) {
	t.Parallel()
	before := recordSuite(t, "abc")
	code, out, notes := gate(before, recordSuite(t, "abC"))
	assert.Equal(t, 1, code, notes)
	assert.Contains(t, notes, "example.com/suite/c.test: c work: self wall time")
	assert.Contains(t, out, "over 3 programs")

	code, _, notes = gate(before, before)
	assert.Zero(t, code, notes)

	code, _, notes = gate(before, recordSuite(t, "a"))
	assert.Equal(t, 2, code)
	assert.Contains(t, notes, "example.com/suite/c.test: there is no new run")
}

func TestTheManualsRecipeForCI(t *testing.T) {
	t.Parallel()
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("links sixteen programs; set TIMINGVIEW_CI=1")
	}
	page, err := os.ReadFile("../../docs/diff.md")
	require.NoError(t, err)
	recipe := regexp.MustCompile(`(?ms)^check_speed\(\) .*?^}`).Find(page)
	require.NotNil(t, recipe)
	check := func(head string) (code int, summary string) {
		file := filepath.Join(t.TempDir(), "summary.md")
		cmd := exec.Command("bash", "-c", string(recipe)+`; check_speed "$@"`, "recipe", newSuite(t, "ab"), newSuite(t, head))
		cmd.Env = append(os.Environ(), "RUNS=2", "GOFLAGS=-mod=mod -vet=off -ldflags=-s -benchtime=5x", "GOWORK=off",
			"TMPDIR="+t.TempDir(), "GITHUB_STEP_SUMMARY="+file)
		out, _ := cmd.CombinedOutput() // the code tells
		text, err := os.ReadFile(file)
		require.NoError(t, err, "%s", out)
		return cmd.ProcessState.ExitCode(), string(text)
	}
	code, summary := check("ab")
	assert.Zero(t, code)
	assert.Contains(t, summary, "### Passed")
	code, summary = check("aB")
	assert.Equal(t, 1, code)
	assert.Contains(t, summary, "| `example.com/suite/b.test: b work` | 100.000ms | 300.000ms |")
}
