//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalLeavesNoTemporaryFile(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			if signal.Ignored(sig) {
				t.Skip("the command would ignore it too")
			}
			dir := t.TempDir()
			files := func() int {
				entries, _ := os.ReadDir(dir)
				return len(entries)
			}
			// It waits for standard input, with its temporary file made.
			cmd := exec.CommandContext(t.Context(), "timingview", "export", "--format=pprof", "-o", filepath.Join(dir, "out"), "-")
			cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
			_, err := cmd.StdinPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			require.Eventually(t, func() bool { return files() == 1 }, time.Minute, time.Millisecond)
			require.NoError(t, cmd.Process.Signal(sig))
			require.Error(t, cmd.Wait())
			assert.Zero(t, files())
		})
	}
}
