package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// need skips a test that lacks a program, or fails it under TIMINGVIEW_CI.
func need(t *testing.T, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("builds programs")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			require.Empty(t, os.Getenv("TIMINGVIEW_CI"), err)
			t.Skip(err)
		}
	}
}

// A place is a folder to run programs in, with additions to their environment.
type place struct {
	dir string
	env []string
}

// run returns the standard output of a program that must succeed.
func (p place) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), p.env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)
	return string(out)
}

// buildProgram builds a program of testdata, and returns its path.
func buildProgram(t *testing.T, name string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), name+".exe")
	place{}.run(t, "go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"./testdata/" + name})...)
	return binary
}

// checkMainJob has timed record a trace in an empty folder, and timingview show it.
func checkMainJob(t *testing.T, timed, timingview, version string) {
	t.Helper()
	empty := place{dir: t.TempDir()}
	assert.Equal(t, "timingview version "+version+"\n", empty.run(t, timingview, "version"))

	const dump = `^gc \S+/\S+s\n    mark \S+/\S+s x3\n$`
	assert.Regexp(t, dump, empty.run(t, timed))
	assert.Regexp(t, dump, empty.run(t, timingview, "trace.bin"))

	page := empty.run(t, timingview, "export", "--format", "html", "trace.bin")
	assert.Contains(t, page, "addEventListener", "the page lacks its embedded script")
}

// checkRun has timingview profile a module that does not require it, with no network
// and no module cache, so that the recorder can come only from the command itself.
func checkRun(t *testing.T, timingview string) {
	t.Helper()
	offline := place{t.TempDir(), []string{"GOPROXY=off", "GOWORK=off", "GOMODCACHE=" + t.TempDir()}}
	require.NoError(t, os.CopyFS(offline.dir, os.DirFS("testdata/hello")))
	offline.run(t, "go", "mod", "init", "example.com/hello")
	assert.Equal(t, "hello\n", offline.run(t, timingview, "run", "."))
	assert.Regexp(t, `^main\.main .*allocs \d`, offline.run(t, timingview, "trace.bin"))
}
