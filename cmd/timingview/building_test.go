package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

// TestBuilding runs the scripts that build programs. They share the machine's build
// cache. Each that needs a standard library of its own runs only under TIMINGVIEW_CI.
func TestBuilding(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOROOT", "CGO_ENABLED").Output()
	require.NoError(t, err)
	values := strings.Split(string(settings), "\n")
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/building",
		Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars,
				"GOCACHE="+values[0], "GOMODCACHE="+values[1], "GO_ROOT="+values[2], "CGO_ENABLED="+values[3],
				"GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=-buildvcs=false", "GORACE=atexit_sleep_ms=0",
				"CHECKOUT="+checkout)
			return nil
		},
		Condition: func(name string) (bool, error) {
			return map[string]bool{"ci": os.Getenv("TIMINGVIEW_CI") != "", "withcgo": values[3] == "1"}[name], nil
		},
	})
}
