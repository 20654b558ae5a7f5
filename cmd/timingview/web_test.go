//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startWeb runs the web command, and interrupts it when the test ends.
func startWeb(t *testing.T, args ...string) (address string) {
	cmd := exec.Command("timingview", append([]string{"web"}, args...)...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/\n$`, line)
	return strings.TrimSpace(line)
}

type webOverview struct {
	Title        string
	Names, Notes []string
	Diff         struct {
		Base    string
		Runs    [2]int
		Changes []struct {
			Name  string
			Cells []string
		}
	}
}

func overviewAt(t *testing.T, address string) (o webOverview) {
	resp, err := http.Get(address + "overview")
	require.NoError(t, err)
	defer resp.Body.Close()
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&o))
	return o
}

// webTrace writes a trace in which parse takes so many microseconds, and a span
// is left open.
func webTrace(t *testing.T, path string, parse int) string {
	trace := fmt.Sprintf(`[{"ph":"X","name":"parse","ts":0,"dur":%d,"pid":1,"tid":1},
		{"ph":"B","name":"stuck","ts":500,"pid":1,"tid":1}]`, parse)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(trace), 0o600))
	return path
}

func TestWebServesUntilInterrupted(t *testing.T) {
	trace := webTrace(t, filepath.Join(t.TempDir(), "a.json"), 10)
	address := startWeb(t, "--focus", "parse", trace, trace)
	o := overviewAt(t, address)
	assert.Equal(t, "a.json and 1 more", o.Title)
	assert.Equal(t, []string{"parse"}, o.Names)

	var stdout, stderr strings.Builder
	port := strings.Trim(address[strings.LastIndexByte(address, ':'):], ":/")
	assert.Equal(t, 2, run([]string{"web", "--port", port, trace}, nil, &stdout, &stderr))
	assert.Contains(t, stderr.String(), "address already in use")
}

func TestWebComparesWithABase(t *testing.T) {
	dir := t.TempDir()
	for i := range 3 {
		webTrace(t, filepath.Join(dir, "old", fmt.Sprint(i)), 100+i)
		webTrace(t, filepath.Join(dir, "new", fmt.Sprint(i)), 200+i)
	}
	o := overviewAt(t, startWeb(t, "--base", filepath.Join(dir, "old"), filepath.Join(dir, "new")))
	assert.Equal(t, []string{"old", "new"}, []string{o.Diff.Base, o.Title})
	assert.Equal(t, [2]int{3, 3}, o.Diff.Runs)
	assert.Equal(t, "parse", o.Diff.Changes[0].Name)
	assert.Contains(t, o.Diff.Changes[0].Cells, "+100.000us")
	assert.Contains(t, o.Notes, "old: 3 spans were still open: stuck")
}

func TestWebRefusals(t *testing.T) {
	trace := webTrace(t, filepath.Join(t.TempDir(), "a.json"), 10)
	for want, args := range map[string][]string{
		"missing.bin":    {"web", "missing.bin"},
		"no-base.bin":    {"web", "--base", "no-base.bin", trace},
		"one folder":     {"web", "--base", trace, trace, trace},
		"standard input": {"web", "--base", trace, "-"},
		"--port":         {"web", "--port", "70000", trace},
	} {
		var stdout, stderr strings.Builder
		assert.Equal(t, 2, run(args, nil, &stdout, &stderr), args)
		assert.Contains(t, stderr.String(), want)
		assert.Empty(t, stdout.String())
	}
}

func TestPageTitleKeepsNoSecret(t *testing.T) {
	assert.Equal(t, "localhost:6060", titleOf("http://me:secret@localhost:6060/timing?token=secret"))
	assert.Equal(t, "trace.bin", titleOf("/home/secret/trace.bin"))
}
