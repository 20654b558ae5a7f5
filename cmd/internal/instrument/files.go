package instrument

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/timingview/timingview"
	"github.com/timingview/timingview/cmd/internal/instrument/hooks"
	"github.com/timingview/timingview/cmd/internal/instrument/source"
	"github.com/timingview/timingview/cmd/internal/instrument/wrap"
)

// packageFiles are the Go files that the compiler is to be given for one package.
type packageFiles struct {
	paths []string
	dir   string // for those that we write
}

func (p *packageFiles) useEdited(files []*source.File) error {
	for _, f := range files {
		if !f.Changed() {
			continue
		}
		edited := filepath.Join(p.dir, filepath.Base(f.Path))
		p.paths[slices.Index(p.paths, f.Path)] = edited
		if err := writeFile(edited, f.Edited()); err != nil {
			return err
		}
	}
	return nil
}

// edit changes every file. One whose syntax is newer than this command is left as it is.
func (p *packageFiles) edit(change func(*source.File)) error {
	var files []*source.File
	for _, path := range p.paths {
		if f, err := source.Read(path); err == nil {
			change(f)
			files = append(files, f)
		}
	}
	return p.useEdited(files)
}

func (p *packageFiles) add(name string, text []byte) error {
	path := filepath.Join(p.dir, name)
	p.paths = append(p.paths, path)
	return writeFile(path, text)
}

// addHooks makes the changes of a build with hooks. Most packages have none.
func (p *packageFiles) addHooks(importPath, goos string) error {
	switch importPath {
	case "runtime":
		return p.hookRuntime(goos)
	case "testing":
		return p.edit(hooks.ApplyToTesting)
	case hookPath:
		// With coverage its name is off.cover.go.
		p.paths = slices.DeleteFunc(p.paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "off.") })
		return p.add("on.go", hooks.RecorderSide)
	case recorderPath:
		return p.guardRecorder()
	}
	return nil
}

func (p *packageFiles) hookRuntime(goos string) error {
	changed, err := hooks.Apply(p.paths)
	if err != nil {
		return fmt.Errorf("the runtime that is being built is not the one in GOROOT: %w", err)
	}
	added := hooks.Added(goos)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if err := p.add(name, added[name]); err != nil {
			return err
		}
	}
	return p.useEdited(changed)
}

// guardRecorder has each call of package timing set its goroutine in the recorder.
func (p *packageFiles) guardRecorder() error {
	err := p.edit(func(f *source.File) { wrap.Exported(f, "if _timingviewEnter() { defer _timingviewLeave() };") })
	if err != nil {
		return err
	}
	return p.add("_timingview.go", fmt.Appendf(nil, `package timing
import %q
func _timingviewEnter() bool { return hook.Enter() }
func _timingviewLeave()      { hook.Leave() }
`, hookPath))
}

var contractLine = regexp.MustCompile(`(?m)^const Contract = \d+`)

// hasOurContract reports whether the files, which are a program's own copy of package
// hook, are of a recorder that this command can work with.
func (p *packageFiles) hasOurContract() bool {
	ours, _ := timingview.Sources.ReadFile("timing/internal/hook/hook.go")
	return slices.ContainsFunc(p.paths, func(path string) bool {
		theirs, _ := os.ReadFile(path) // the compiler will say if it cannot be read
		return slices.Equal(contractLine.Find(theirs), contractLine.Find(ours))
	})
}
