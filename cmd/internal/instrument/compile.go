package instrument

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
	"github.com/timingview/timingview/cmd/internal/instrument/wrap"
)

// namesFlag lists the functions to wrap in one package. It comes among the
// compiler's flags, so that a new choice compiles only the packages that it changes.
const namesFlag = "-timingview.funcs"

// A compilation is the compiler's command line for one package, as we change it.
type compilation struct {
	*step
	pkg   identity
	flags []string
	files packageFiles
}

func (s *step) compile() error {
	names := strings.FieldsFunc(s.flag(namesFlag), func(c rune) bool { return c == ',' })
	s.args = slices.DeleteFunc(s.args, func(arg string) bool { return strings.HasPrefix(arg, namesFlag+"=") })
	pkg := identity{withoutTestSuffix(os.Getenv("TOOLEXEC_IMPORTPATH")), s.flag("-p"), slices.Contains(s.args, "-std")}
	names = append(names, pkg.selected(s.Funcs)...)
	whyNoHooks, err := s.whyNoHooks()
	if err != nil {
		return err
	}
	hooked := whyNoHooks == ""
	// Only the hooks can tell the recorder's own calls of a package from the program's.
	if !pkg.canWrap() || pkg.mayServeRecorder() && !hooked {
		names = nil
	}

	c := s.newCompilation(pkg)
	if len(names) > 0 {
		return c.withSpans(names)
	}
	// The external tests of a package go by its path, but for this flag.
	if s.flag("-p") == pkg.ImportPath {
		err = c.checkRecorder()
		if err == nil && hooked {
			err = c.files.addHooks(pkg.ImportPath, s.goos)
		}
	}
	if err != nil {
		return err
	}
	return c.withoutSpans()
}

// mayServeRecorder reports whether the recorder might import the package.
func (p identity) mayServeRecorder() bool {
	return p.Standard && !within(p.ImportPath, "cmd") || within(p.ImportPath, "golang.org/x/sys")
}

func (s *step) newCompilation(pkg identity) *compilation {
	args := slices.Clone(s.args)
	first := len(args)
	for first > 0 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	return &compilation{step: s, pkg: pkg, flags: args[:first:first], files: packageFiles{args[first:], s.scratch()}}
}

func (c *compilation) commandLine() []string { return slices.Concat(c.flags, c.files.paths) }

var errOtherRecorder = errors.New("the program imports another version of " + recorderPath + " than this timingview's, " +
	"and a process has one recorder: give its module the version that \"timingview version\" prints, with go get")

// checkRecorder refuses a program's own copy of the recorder, if that is of a version
// without hooks or with others.
func (c *compilation) checkRecorder() error {
	switch c.pkg.ImportPath {
	case hookPath:
		if !c.files.hasOurContract() {
			return errOtherRecorder
		}
	case recorderPath:
		imports, err := readImports(c.flag("-importcfg"))
		if err != nil || imports[hookPath] == "" {
			return cmp.Or(err, errOtherRecorder)
		}
	}
	return nil
}

func (c *compilation) withoutSpans() error {
	if c.pkg.Name == "main" {
		if err := c.addGlue("main", wrap.Result{}); err != nil {
			return err
		}
	}
	return c.run(c.commandLine())
}

// withSpans compiles the package with functions wrapped. If that fails, the
// package is compiled as it is, so that any errors are about the user's own text.
func (c *compilation) withSpans(names []string) error {
	printed, cause := c.tryWithSpans(names)
	if cause == nil {
		_, err := c.stdout.Write(printed)
		return err
	}
	err := c.newCompilation(c.pkg).withoutSpans()
	if err == nil {
		c.notef("this package's functions could not be made spans: %v", cause)
	}
	return err
}

func (c *compilation) tryWithSpans(names []string) (printed []byte, err error) {
	var files []*source.File
	var packageName string
	var unread []error
	for _, file := range c.files.paths {
		f, err := source.Read(file)
		if err != nil {
			unread = append(unread, err)
			continue
		}
		packageName = f.Syntax.Name.Name
		if !isGlue(file) {
			files = append(files, f)
		}
	}
	if packageName == "" {
		return nil, errors.Join(unread...)
	}
	wrapped := wrap.Package(path.Base(c.flag("-p")), files, chooser(names))
	if err := errors.Join(c.files.useEdited(files), c.addGlue(packageName, wrapped)); err != nil {
		return nil, err
	}
	printed, err = exec.Command(c.program, c.commandLine()...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, printed)
	}
	for _, err := range unread {
		c.notef("no spans in a file whose syntax is too new; build timingview with %s: %v", c.version, err)
	}
	return printed, nil
}

// isGlue reports whether the go command wrote a file, for cgo or to run tests.
func isGlue(file string) bool {
	name := filepath.Base(file)
	return strings.HasPrefix(name, "_cgo_") || name == "_testmain.go"
}

// addGlue adds the file that ties a package with some wrapped functions to package start.
func (c *compilation) addGlue(packageName string, wrapped wrap.Result) error {
	text := "package " + packageName + "\n"
	// By importing it, a package is initialized after the recorder has started.
	if !c.pkg.mayServeRecorder() || c.pkg.Name == "main" {
		text += fmt.Sprintf("import _ %q\n", startPath)
		if err := c.allowImportOfStart(); err != nil {
			return err
		}
	}
	text += wrapped.Declarations(recorderPath + "/internal/record")
	return c.files.add("_timingview.go", []byte(text))
}

// allowImportOfStart gives the compiler a stand-in for package start.
func (c *compilation) allowImportOfStart() error {
	standIn, err := c.standInForStart(c.scratch())
	if err != nil {
		return err
	}
	config, err := c.extendImports(map[string]string{startPath: standIn})
	c.flags = append(c.flags, "-importcfg", config)
	return err
}
