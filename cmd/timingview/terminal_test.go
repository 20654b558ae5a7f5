package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onTerminal runs a command as if its output went to one.
func onTerminal(t *testing.T, args ...string) (lines []string, notes string) {
	var stdout, stderr strings.Builder
	a := newApp(nil, &stdout, &stderr)
	a.terminal = true
	root := newRootCommand(a)
	root.SetArgs(args)
	require.NoError(t, root.Execute())
	return strings.Split(strings.TrimSpace(stdout.String()), "\n")[1:], stderr.String()
}

// chromeSpans writes 300 spans, and returns the file's name.
func chromeSpans(t *testing.T, span func(i int) (name string, start, length int)) string {
	var events []string
	for i := range 300 {
		name, start, length := span(i)
		events = append(events, fmt.Sprintf(`{"ph":"X","name":%q,"ts":%d,"dur":%d}`, name, start, length))
	}
	file := filepath.Join(t.TempDir(), "trace.json")
	require.NoError(t, os.WriteFile(file, []byte("["+strings.Join(events, ",")+"]"), 0o600))
	return file
}

func TestATerminalGetsWhatMatters(t *testing.T) {
	deep := chromeSpans(t, func(i int) (string, int, int) { return []string{"eval", "call"}[i%2], i, 600 - 2*i })
	lines, notes := onTerminal(t, deep)
	assert.Equal(t, []string{"eval -/600.000us x150", "    call -/300.000us x150"}, lines)
	assert.Equal(t, "note: recursion is folded, which makes 2 paths of 300; -n 0 prints them all\n", notes)

	wide := chromeSpans(t, func(i int) (string, int, int) { return fmt.Sprint("f", i), 1000 * i, i })
	lines, notes = onTerminal(t, wide)
	require.Len(t, lines, 51)
	assert.Equal(t, []string{"f299 -/299.000us", "(250 more paths) -/31.125ms x250"}, lines[49:])
	assert.Contains(t, notes, "the 50 largest of 300 paths")
	lines, notes = onTerminal(t, "top", wide)
	assert.Len(t, lines, 50)
	assert.Contains(t, notes, "the first 50 of 300 labels")

	for _, args := range [][]string{{deep}, {wide}, {"top", wide}} {
		lines, notes = onTerminal(t, append(args, "-n", "0")...)
		assert.Len(t, lines, 300)
		assert.Empty(t, notes)
		var piped strings.Builder
		require.Zero(t, run(args, nil, &piped, &piped))
		assert.GreaterOrEqual(t, strings.Count(piped.String(), "\n"), 300)
	}
}
