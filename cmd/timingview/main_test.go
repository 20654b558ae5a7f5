package main

import (
	"errors"
	"flag"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected files in testdata/*.txtar")

// scriptCommands are what scripts may call besides testscript's own commands
// and timingview.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"receiver": receiverCommand,
	"record":   recordCommand,
	"status":   statusCommand,
}

// programs are what the test's binary can stand in for, on PATH.
var programs = map[string]func(){"timingview": main}

func TestMain(m *testing.M) { testscript.Main(m, programs) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		Cmds:          scriptCommands,
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			// Under -race each process would otherwise sleep a second as it exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values["t"] = env.T()
			folder, err := filepath.Abs("testdata")
			env.Setenv("TESTDATA", folder)
			return err
		},
	})
}

// statusCommand is "status CODE PROGRAM ARG...": exec, demanding an exit code.
func statusCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status CODE PROGRAM ARG...")
	}
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
