package instrument

import (
	"cmp"
	"errors"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Options are the flags of "timingview toolexec".
type Options struct {
	// Funcs are patterns for the functions to wrap.
	Funcs []string
	// Plan is empty when a user wrote the command line, and otherwise one of the
	// plans below.
	Plan string
}

const (
	// planChosen: Funcs, and namesFlag where a package has it, are the user's choice.
	planChosen = "chosen"
	// planDefault: they are the main module, and are off in a program with spans of its own.
	planDefault = "default"
	// planSelfCheck: the hooks are on, with no question asked.
	planSelfCheck = "self-check"
)

// A step is one run of one of Go's tools.
type step struct {
	Options
	toolchain
	program        string
	args           []string
	stdout, stderr io.Writer
}

// Tool runs a command line that the go command gave to its -toolexec. If the tool
// itself fails, it has said why, and the error is an [exec.ExitError].
func Tool(o Options, command []string, stdin io.Reader, stdout, stderr io.Writer) error {
	s := &step{Options: o, program: command[0], args: command[1:], stdout: stdout, stderr: stderr}
	name := strings.TrimSuffix(filepath.Base(s.program), ".exe")
	if name != "compile" && name != "link" {
		cmd := exec.Command(s.program, s.args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		return cmd.Run()
	}
	var err error
	s.toolchain, err = openToolchain(filepath.Dir(s.program))
	if err != nil {
		return err
	}
	if err := s.choosePlan(); err != nil {
		return err
	}
	switch {
	case slices.Equal(s.args, []string{"-V=full"}):
		return s.printVersion(name)
	case name == "compile":
		return s.compile()
	}
	return s.link()
}

// choosePlan does for a build that a user set up what [Build.plan] does for ours.
func (s *step) choosePlan() error {
	switch {
	case s.Plan != "":
		return nil
	case slices.ContainsFunc(s.Funcs, build.IsLocalImport):
		return errors.New("toolexec needs import paths in --funcs, and not folders")
	case len(s.Funcs) > 0:
		s.Plan = planChosen
		return nil
	}
	modules, err := output(s.goCommand("list", "-m"))
	s.Plan = planDefault
	for _, path := range strings.Fields(modules) {
		s.Funcs = append(s.Funcs, path+"/...")
	}
	return err
}

// printVersion answers the question by which the go command keys its cache.
func (s *step) printVersion(tool string) error {
	version, err := s.cachedText(key("version", tool), func() (string, error) {
		return output(exec.Command(s.program, s.args...))
	})
	if err != nil {
		return err
	}
	whyNot, err := s.whyNoHooks()
	if err != nil {
		return err
	}
	ours := key(version, compileVersion(), whyNot == "", s.Funcs)
	if tool == "link" {
		ours = key(version, linkVersion(), whyNot, s.Plan)
	}
	// Of a development build's line, the go command uses only the last word.
	_, err = fmt.Fprintf(s.stdout, "%s buildID=timingview-%x\n", strings.TrimSpace(version), ours[:16])
	return err
}

func (s *step) whyNoHooks() (string, error) {
	if s.Plan == planSelfCheck {
		return "", nil
	}
	return s.judgeHooks(s.tryHooks)
}

// run runs the tool with the given arguments.
func (s *step) run(args []string) error {
	cmd := exec.Command(s.program, args...)
	cmd.Stdout, cmd.Stderr = s.stdout, s.stderr
	return cmd.Run()
}

// notef prints a note. The go command shows it again when it reuses the result.
func (s *step) notef(format string, args ...any) {
	fmt.Fprintf(s.stderr, "timingview: "+format+"\n", args...)
}

// flag returns the value of the tool's "-name value" or "-name=value".
func (s *step) flag(name string) (value string) {
	for i, arg := range s.args {
		if after, ok := strings.CutPrefix(arg, name+"="); ok {
			value = after
		} else if arg == name && i+1 < len(s.args) {
			value = s.args[i+1]
		}
	}
	return value
}

// scratch names a folder for the step's files. The go command removes it, and keeps
// its path out of what it builds.
func (s *step) scratch() string {
	return filepath.Join(filepath.Dir(s.flag("-importcfg")), "timingview")
}

// extendImports writes the tool's list of archives, by import path, with more.
func (s *step) extendImports(archives map[string]string) (path string, err error) {
	config, err := os.ReadFile(s.flag("-importcfg"))
	if err != nil {
		return "", err
	}
	path = filepath.Join(s.scratch(), "importcfg")
	return path, writeFile(path, append(config, formatImports(archives)...))
}

// output returns what a command prints. If it fails, the error is what it said.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		said := strings.TrimSpace(cmp.Or(stderr.String(), string(stdout)))
		if said == "" {
			said = fmt.Sprintf("%s: %v", filepath.Base(cmd.Path), err)
		}
		return "", errors.New(strings.ReplaceAll(said, "\t", "    "))
	}
	return string(stdout), nil
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
