package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// TestDiffTrial holds diff to real runs of the Lua example, ten a side. What it
// asserts depends on a quiet machine, so it runs only on request:
//
//	TIMINGVIEW_TRIAL=1 go test ./cmd/timingview -run DiffTrial -v
func TestDiffTrial(t *testing.T) {
	if os.Getenv("TIMINGVIEW_TRIAL") == "" {
		t.Skip("needs a quiet machine; set TIMINGVIEW_TRIAL=1")
	}
	lua := filepath.Join(t.TempDir(), "lua.exe")
	out, err := exec.Command("go", "build", "-o", lua, "../../examples/lua").CombinedOutput()
	require.NoError(t, err, "%s", out)

	// One side's runs all come before the other's, as when two commits are built.
	record := func(t *testing.T, flags ...string) string {
		dir := t.TempDir()
		for i := range 10 {
			args := append([]string{"-o", filepath.Join(dir, fmt.Sprint(i, ".bin"))}, flags...)
			require.NoError(t, exec.Command(lua, args...).Run())
		}
		return dir
	}
	diff := func(t *testing.T, args ...string) (code int, stdout []byte, stderr string) {
		var out, notes bytes.Buffer
		code = run(append([]string{"diff", "--fail-over", "10%"}, args...), nil, &out, &notes)
		require.NotEqual(t, 2, code, notes.String())
		return code, out.Bytes(), notes.String()
	}

	t.Run("planted", func(t *testing.T) {
		before, after := record(t), record(t, "-extra-cpu", "20", "-extra-sleep", "5ms")
		code, text, _ := diff(t, before, after)
		t.Logf("\n%s", text)
		assert.Equal(t, 1, code)

		_, table, _ := diff(t, "--format", "json", before, after)
		var rows []struct{ Path, Cause string }
		require.NoError(t, json.Unmarshal(table, &rows))
		var first []string
		for _, row := range rows[:2] {
			first = append(first, path.Base(row.Path)+": "+row.Cause)
		}
		assert.ElementsMatch(t, []string{"sieve: more CPU", "flush: more waiting"}, first)
	})

	t.Run("identical", func(t *testing.T) {
		failures := 0
		for range 20 {
			if code, _, notes := diff(t, record(t), record(t)); code != 0 {
				failures++
				t.Log(notes[strings.Index(notes, "timingview:"):])
			}
		}
		t.Logf("%d of 20 trials failed", failures)
		assert.LessOrEqual(t, failures, 1)
	})
}

// What a reader says of a file that is cut short must keep the gate from passing it.
func TestDiffRefusesARunThatIsCutShort(t *testing.T) {
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	clock := timingtest.NewClock()
	rec, err := timing.Create(file("whole.bin"), timing.WithClock(clock))
	require.NoError(t, err)
	for range 100_000 {
		job := rec.WallTrack("main")
		span := job.Begin("job")
		clock.Wait(time.Millisecond)
		span.End()
		job.Close()
	}
	require.NoError(t, rec.Close())
	events := "[" + strings.Repeat(`{"ph":"X","name":"job","ts":0,"dur":0},`, 1000) + `{"ph":"X","name":"job","ts":1,"dur":9}]`
	require.NoError(t, os.WriteFile(file("whole.json"), []byte(events), 0o600))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for i := range 10_000 {
		fmt.Fprintf(packer, `%c{"ph":"X","name":"job","ts":%d,"dur":1}`, "[,"[min(i, 1)], i)
	}
	fmt.Fprint(packer, "]")
	require.NoError(t, packer.Close())
	require.NoError(t, os.WriteFile(file("whole.gz"), packed.Bytes(), 0o600))

	for _, name := range []string{"whole.bin", "whole.json", "whole.gz"} {
		data, err := os.ReadFile(file(name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(file("cut"), data[:len(data)*9/10], 0o600))
		var notes strings.Builder
		assert.Equal(t, 2, run([]string{"diff", "--fail-over", "10%", file(name), file("cut")}, nil, io.Discard, &notes), name)
		assert.Contains(t, notes.String(), "a new run is not whole", name)
	}
}
