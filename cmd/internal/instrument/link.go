package instrument

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

// link runs the linker with package start and all that it needs.
func (s *step) link() error {
	added, err := s.missingPackages()
	if err != nil {
		return err
	}
	config, err := s.extendImports(added)
	if err != nil {
		return err
	}
	last := len(s.args) - 1 // package main's archive
	return s.run(slices.Insert(s.args, last, "-importcfg", config))
}

// missingPackages builds what the linker lacks, and returns the archives by import path.
func (s *step) missingPackages() (map[string]string, error) {
	standIn, err := s.standInForStart(s.scratch())
	if err != nil || s.Plan == planSelfCheck {
		return map[string]string{startPath: standIn}, err
	}
	program, err := readImports(s.flag("-importcfg"))
	if err != nil {
		return nil, err
	}
	whyNoHooks, err := s.whyNoHooks()
	if err != nil {
		return nil, err
	}
	if whyNoHooks != "" {
		s.notef("building without hooks in the runtime of %s, so spans have no allocations, "+
			"and only a Track's have CPU time: %s", s.version, whyNoHooks)
	}
	_, hasOwnSpans := program[recorderPath]
	start, err := startPackage(startSettings{
		Recorder:    recorderPath,
		Functions:   s.Plan != planDefault || !hasOwnSpans,
		HasExitHook: program["internal/runtime/exithook"] != "",
	})
	if err != nil {
		return nil, err
	}
	b := &builder{toolchain: s.toolchain, dir: s.scratch(), program: program, added: map[string]string{}}
	b.sanitizer, b.codeFlags, b.hooked = s.sanitizer(), s.codeFlags(), whyNoHooks == ""
	if err := b.build(start); err != nil {
		return nil, err
	}
	disguised := filepath.Join(s.scratch(), "start.a")
	err = copyWithFingerprint(disguised, b.added[startPath], standIn)
	b.added[startPath] = disguised
	return b.added, err
}

// sanitizer returns "race", "msan", "asan" or "".
func (s *step) sanitizer() string {
	for _, name := range []string{"race", "msan", "asan"} {
		if slices.Contains(s.args, "-"+name) {
			return name
		}
	}
	return ""
}

// codeFlags returns the compiler's and the assembler's flags for the kind of binary.
func (s *step) codeFlags() []string {
	suffix := s.flag("-installsuffix")
	switch {
	case strings.HasSuffix(suffix, "dynlink"):
		return []string{"-dynlink"}
	case strings.HasSuffix(suffix, "shared"), s.flag("-buildmode") == "pie" && s.goos != "windows" && s.goos != "aix":
		return []string{"-shared"}
	}
	return nil
}

// startSettings fill in the template of package start.
type startSettings struct {
	Recorder    string
	Functions   bool
	HasExitHook bool
}

func startPackage(settings startSettings) (*unit, error) {
	var text bytes.Buffer
	source, err := template.ParseFS(linkSteps, "_start/start.go.tmpl")
	if err == nil {
		err = source.Execute(&text, settings)
	}
	imports := []string{recorderPath, hookPath, recorderPath + "/internal/environment", recorderPath + "/internal/record"}
	if settings.HasExitHook {
		imports = append(imports, "internal/runtime/exithook")
	}
	return &unit{ImportPath: startPath, GoFiles: []string{"start.go"}, Imports: imports, text: text.Bytes()}, err
}

// standInForStart returns an archive that lets a package import package start, which
// cannot be compiled before the rest of the program is. It says only that the
// package must be initialized.
func (t toolchain) standInForStart(dir string) (string, error) {
	return t.cached(key("stand-in", compileVersion()), func() ([]byte, error) {
		source, archive := filepath.Join(dir, "stand-in.go"), filepath.Join(dir, "stand-in.a")
		if err := writeFile(source, []byte("package start\nvar n int\nfunc init() { n++ }\n")); err != nil {
			return nil, err
		}
		if _, err := output(exec.Command(t.tool("compile"), "-p", startPath, "-trimpath", dir, "-pack", "-o", archive, source)); err != nil {
			return nil, err
		}
		return os.ReadFile(archive)
	})
}
