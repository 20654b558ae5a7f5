package record

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
)

// Program names the running program. A test goes by its package's import path and
// ".test", since two packages' tests may have files of one name.
var Program = sync.OnceValue(func() string {
	if name, ok := TestName(); ok {
		return name
	}
	if len(os.Args) == 0 {
		return ""
	}
	return filepath.Base(os.Args[0])
})

// TestName returns the name of the program, and true, if the go command built it to
// run tests.
func TestName() (string, bool) {
	build, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasSuffix(build.Path, ".test") {
		return "", false
	}
	return build.Path, true
}
