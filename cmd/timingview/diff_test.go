package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
