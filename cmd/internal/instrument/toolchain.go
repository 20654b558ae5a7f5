package instrument

import (
	"bytes"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/cache"

	"github.com/timingview/timingview/cmd/internal/instrument/hooks"
)

// oldestGo is the release that the recorder's sources are written for.
const oldestGo = "go1.26"

// testedToolchains are those whose hooks need no self-check.
var testedToolchains = []string{"go1.26.8 linux/amd64", "go1.27.0 linux/amd64"}

// A toolchain is the Go that runs us, and what it builds for.
type toolchain struct {
	root, tools           string
	version, goos, goarch string
	// id changes if the tools or their settings do.
	id string
	// cache is the go command's own, which trims and cleans our entries with the rest.
	cache *cache.Cache
}

// openToolchain learns of the toolchain from the variables that go sets for its tools.
func openToolchain(tools string) (t toolchain, err error) {
	t = toolchain{
		root: filepath.Join(tools, "..", "..", ".."), tools: tools, // -trimpath hides GOROOT from the linker
		version: os.Getenv("GOVERSION"), goos: os.Getenv("GOOS"), goarch: os.Getenv("GOARCH"),
	}
	if t.version == "" || os.Getenv("GOCACHE") == "" {
		return t, errors.New(`toolexec is for the go command to run: go build -toolexec "timingview toolexec"`)
	}
	if !t.isAtLeast(oldestGo) {
		return t, fmt.Errorf("the recorder needs %s or later, and this is %s", oldestGo, t.version)
	}
	t.id = fmt.Sprintln(t.root, t.version, t.goos, t.goarch, t.processorLevel(), os.Getenv("GOEXPERIMENT"), os.Getenv("GOFIPS140"))
	for _, name := range []string{"compile", "link"} {
		tool, err := os.Stat(t.tool(name))
		if err != nil {
			return t, err
		}
		t.id += fmt.Sprintln(tool.Size(), tool.ModTime().UnixNano())
	}
	t.cache, err = cache.Open(os.Getenv("GOCACHE"))
	return t, err
}

// isAtLeast takes a version that it cannot read for a development build's.
func (t toolchain) isAtLeast(release string) bool {
	own, _, _ := strings.Cut(t.version, " ")
	return !version.IsValid(own) || version.Compare(version.Lang(own), release) >= 0
}

// processorLevel returns such a name as GOAMD64_v3, which assembly may test for.
func (t toolchain) processorLevel() string {
	variable := "GO" + strings.TrimSuffix(strings.ToUpper(t.goarch), "LE")
	level, _, _ := strings.Cut(os.Getenv(variable), ",")
	return variable + "_" + strings.ReplaceAll(level, ".", "_")
}

func executable(path string) string {
	if runtime.GOOS == "windows" {
		return path + ".exe"
	}
	return path
}

func (t toolchain) tool(name string) string { return executable(filepath.Join(t.tools, name)) }

func (t toolchain) goCommand(args ...string) *exec.Cmd {
	return exec.Command(executable(filepath.Join(t.root, "bin", "go")), args...)
}

// inOwnModule makes dir a module, and returns a go command for it that none of the
// user's settings for modules and builds reach.
func (t toolchain) inOwnModule(dir string, args ...string) (*exec.Cmd, error) {
	cmd := t.goCommand(args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOFLAGS=-buildvcs=false", "GO111MODULE=on", "GOWORK=off", "GOTOOLCHAIN=local")
	return cmd, writeFile(filepath.Join(dir, "go.mod"), fmt.Appendf(nil, "module %s\ngo %s\n", module, oldestGo[len("go"):]))
}

// cached returns the path of a file in the cache, which create makes if need be.
func (t toolchain) cached(name cache.ActionID, create func() ([]byte, error)) (string, error) {
	name = key(t.id, name)
	if path, _, err := t.cache.GetFile(name); err == nil {
		return path, nil
	}
	data, err := create()
	if err != nil {
		return "", err
	}
	stored, _, err := t.cache.Put(name, bytes.NewReader(data))
	return t.cache.OutputFile(stored), err
}

func (t toolchain) cachedText(name cache.ActionID, create func() (string, error)) (string, error) {
	path, err := t.cached(name, func() ([]byte, error) {
		text, err := create()
		return []byte(text), err
	})
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

// judgeHooks returns why this toolchain's runtime cannot be hooked, or "" if it can.
// Every step of a build must get the same answer. A failure is kept only for the
// build, since its cause may pass.
func (t toolchain) judgeHooks(try func() error) (whyNot string, err error) {
	return t.cachedText(key("hooks", compileVersion(), os.Getenv(buildVariable)), func() (string, error) {
		_, err := t.cached(key("hooks work", compileVersion()), func() ([]byte, error) { return nil, try() })
		if err != nil {
			return err.Error(), nil
		}
		return "", nil
	})
}

func (t toolchain) tryHooks() error {
	dir := filepath.Join(t.root, "src", "runtime")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var files []string
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".go" && !strings.HasSuffix(e.Name(), "_test.go") {
			files = append(files, filepath.Join(dir, e.Name()))
		}
	}
	if _, err := hooks.Apply(files); err != nil {
		return err
	}
	if slices.Contains(testedToolchains, t.version+" "+t.goos+"/"+t.goarch) && os.Getenv("GOEXPERIMENT") == "" {
		return nil
	}
	if err := t.selfCheck(); err != nil {
		return fmt.Errorf("the self-check failed: %w", err)
	}
	return nil
}

// selfCheck builds and runs a program that tests the hooks. In a build for another
// system, it must build for that one and pass on this one.
func (t toolchain) selfCheck() error {
	dir, err := os.MkdirTemp("", "timingview-check")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	toolexec, err := toolexecFlag(Options{Plan: planSelfCheck})
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "main.go"), hooks.SelfCheck); err != nil {
		return err
	}
	program := executable(filepath.Join(dir, "check"))
	for _, system := range slices.Compact([][2]string{{t.goos, t.goarch}, {runtime.GOOS, runtime.GOARCH}}) {
		cmd, err := t.inOwnModule(dir, "build", toolexec, "-o", program)
		if err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, "GOOS="+system[0], "GOARCH="+system[1])
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	cmd := exec.Command(program)
	cmd.Env = append(cmd.Environ(), "TIMING_TRACE=", "GODEBUG=")
	_, err = output(cmd)
	return err
}
