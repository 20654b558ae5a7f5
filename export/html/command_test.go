//go:build unix

package html

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tracefile"
)

// A command is the path of a built timingview.
type command string

// TestWithTheCommand has the tests that need one, which is built once.
func TestWithTheCommand(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	c := command(filepath.Join(t.TempDir(), "timingview"))
	out, err := exec.Command("go", "build", "-ldflags=-s", "-o", string(c), "../../cmd/timingview").CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, test := range map[string]func(context.Context, *testing.T, command){
		"filters": testFilters, "Corpus": testCorpus, "why": testWhy, "runs": testRuns,
		"program": testLiveProgram, "file": testChangingFile,
	} {
		t.Run(name, func(t *testing.T) { test(browser, t, c) })
	}
}

// lines runs the command, and returns what it printed.
func (c command) lines(t *testing.T, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(string(c), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v: %s", args, &stderr)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// web serves a page until stop is called, or the test ends.
func (c command) web(t *testing.T, args ...string) (address string, stop func()) {
	cmd := exec.Command(string(c), append([]string{"web"}, args...)...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		assert.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	})
	t.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, args)
	return strings.TrimSpace(line), stop
}

// save writes a trace.bin, in place if there is one.
func save(t *testing.T, path string, src labels.Source) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	f, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, tracefile.Write(f, src))
	require.NoError(t, f.Close())
	return path
}
