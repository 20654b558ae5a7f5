package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

// TestBuilding runs the scripts that build programs. They share the machine's build
// cache. What needs a standard library of its own is behind the condition "thorough".
func TestBuilding(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	if builtWith("-race", "true") || builtWith("-tags", "purego") {
		t.Skip("the scripts choose the flags of what they build, so this run would repeat the plain one")
	}
	settings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOROOT", "CGO_ENABLED").Output()
	require.NoError(t, err)
	values := strings.Split(string(settings), "\n")
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	withCgo := values[3] == "1"
	// CI's run without cgo starts from an empty build cache, and would only repeat them.
	thorough := os.Getenv("TIMINGVIEW_CI") != "" && withCgo

	// The scripts run side by side, and would each compile the hooked runtime.
	said, err := exec.Command("timingview", "build", "-o", t.TempDir(), "../../examples/indexer").CombinedOutput()
	require.NoError(t, err, "%s", said)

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
			return map[string]bool{"thorough": thorough, "withcgo": withCgo}[name], nil
		},
	})
}

// builtWith reports whether this test's own binary has a build setting.
func builtWith(flag, value string) bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: flag, Value: value})
}
