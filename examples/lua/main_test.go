package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/tree"
)

func TestPrintsTheTreeOfItsTrace(t *testing.T) {
	c := config{output: filepath.Join(t.TempDir(), "trace.bin"), extraCPU: -95, extraSleep: 20 * time.Millisecond}
	var printed, replayed strings.Builder
	require.NoError(t, run(c, &printed))

	f, err := input.Open(c.output, input.Options{})
	require.NoError(t, err)
	defer f.Close()
	folded, err := tree.Of(f)
	require.NoError(t, err)
	require.NoError(t, pretty.Dump(&replayed, folded))
	assert.Equal(t, replayed.String(), printed.String())

	assert.Regexp(t, `(?m)^ +validate \S+ \[1 forced\] x4$`, printed.String())
	assert.Regexp(t, `(?m)^ +consumer .*\n +collatz \S+ x300$`, printed.String())
	assert.Regexp(t, `(?m)^ +checksum \S+ x1000$`, printed.String())
	assert.GreaterOrEqual(t, folded.Total("flush"), 30*time.Millisecond)
	assert.EqualValues(t, 5, folded.Marks.Count("compiled"))
}

func TestErrorInAProgram(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "bad.lua")
	require.NoError(t, os.WriteFile(file, []byte(`error("no luck")`), 0o600))
	err := run(config{output: filepath.Join(dir, "trace.bin"), files: []string{file}}, io.Discard)
	assert.ErrorContains(t, err, "bad.lua:1: no luck")
}
