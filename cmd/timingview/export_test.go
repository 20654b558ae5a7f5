package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/steadytest"
	"github.com/timingview/timingview/timing"
)

// receiverCommand is "receiver MOOD": it starts an OTLP receiver that answers in
// that way, and sets $URL.
func receiverCommand(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "gone" {
		ts.Setenv("URL", "http://"+steadytest.FreePort(ts.Value("t").(testing.TB)).String())
		return
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		switch args[0] {
		case "refusing":
			http.Error(w, "no such \x1b[2Jtenant", http.StatusBadRequest)
		case "partial":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"partialSuccess":{"rejectedSpans":"2","errorMessage":"too old"}}`)
		case "ui":
			_, _ = io.WriteString(w, "<!doctype html>")
		}
	}))
	ts.Setenv("URL", server.URL)
	ts.Defer(server.Close)
}

func TestExportToATerminal(t *testing.T) {
	for _, f := range exportFormats {
		var out strings.Builder
		a := &app{stdout: &out, terminal: true}
		err := a.writeOutput("-", nil, &f, func(w io.Writer) error {
			_, err := io.WriteString(w, "data")
			return err
		})
		if f.name == "folded" || f.name == "bench" {
			assert.NoError(t, err)
			assert.Equal(t, "data", out.String())
		} else {
			assert.ErrorContains(t, err, "not for a terminal")
			assert.Empty(t, out.String())
		}
	}
}

func TestExportSparesRedirectedInputs(t *testing.T) {
	const trace = `[{"ph":"X","name":"a","ts":0,"dur":1}]`
	name := filepath.Join(t.TempDir(), "t.json")
	require.NoError(t, os.WriteFile(name, []byte(trace), 0o600))
	link := name + ".link"
	require.NoError(t, os.Link(name, link))
	file, err := os.OpenFile(name, os.O_RDWR|os.O_APPEND, 0)
	require.NoError(t, err)
	defer file.Close()

	var stderr strings.Builder
	assert.Equal(t, 2, run([]string{"export", "--format=folded", "-o", name, "-"}, file, io.Discard, &stderr))
	assert.Equal(t, 2, run([]string{"export", "--format=folded", name}, nil, file, &stderr))
	assert.Equal(t, 2, run([]string{"export", "--format=folded", "-o", link, name}, nil, io.Discard, &stderr))
	assert.Equal(t, 3, strings.Count(stderr.String(), "same file as the input"))
	after, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, trace, string(after))
}

func TestExportFailureLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "out")
	require.NoError(t, os.WriteFile(name, []byte("old"), 0o600))
	err := new(app).writeOutput(name, nil, &exportFormat{}, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrUnexpectedEOF
	})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	after, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, "old", string(after))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestExportSparesUnfinishedRecordings(t *testing.T) {
	dir := t.TempDir()
	live, crashed := filepath.Join(dir, "live.bin"), filepath.Join(dir, "crashed.bin")
	rec, err := timing.Create(live)
	require.NoError(t, err)
	defer rec.Close()
	unclosed, err := os.ReadFile(live)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(crashed, unclosed, 0o600))

	var stderr strings.Builder
	export := func(to string) int {
		trace := strings.NewReader(`[{"ph":"X","name":"a","ts":0,"dur":1}]`)
		return run([]string{"export", "--format=bin", "-o", to, "-"}, trace, io.Discard, &stderr)
	}
	assert.Equal(t, 2, export(live))
	assert.Equal(t, 2, export(crashed))
	assert.Equal(t, 2, strings.Count(stderr.String(), "may be live, or left by a crash"))
	require.NoError(t, rec.Close())
	assert.Equal(t, 0, export(live))
}
