package instrument

import (
	"encoding/json"
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
	"github.com/timingview/timingview/cmd/internal/instrument/wrap"
)

// A listed package is one of the build's, or one that they import.
type listed struct {
	identity
	Dir               string
	GoFiles, CgoFiles []string
	DepOnly           bool
	Deps              []string // only of tests
	Module            *struct {
		Path string
		Main bool
	}
}

func (p listed) isProgram() bool { return p.Name == "main" && !p.DepOnly }

func (p listed) isTest() bool { return p.isProgram() && strings.HasSuffix(p.ImportPath, ".test") }

func (b Build) list() ([]listed, error) {
	args := []string{"list", "-deps", "-json=ImportPath,Name,Standard,Dir,GoFiles,CgoFiles,DepOnly,Module"}
	if b.tests {
		args = append(args, "-test", "-json=Deps")
	}
	listing, err := output(exec.Command("go", slices.Concat(args, b.GoFlags, b.Packages)...))
	var packages []listed
	for d := json.NewDecoder(strings.NewReader(listing)); err == nil && d.More(); {
		var p listed
		err = d.Decode(&p)
		p.ImportPath = withoutTestSuffix(p.ImportPath)
		packages = append(packages, p)
	}
	return packages, err
}

// declaresAny reports whether the package may have a function that one of the names picks.
func (p listed) declaresAny(names []string) bool {
	choose := chooser(names)
	return slices.Contains(names, "*") || slices.ContainsFunc(slices.Concat(p.GoFiles, p.CgoFiles), func(file string) bool {
		if filepath.IsAbs(file) {
			return false // the go command wrote it
		}
		f, err := source.Read(filepath.Join(p.Dir, file))
		// The compiler will say what is wrong with a file that cannot be read.
		return err != nil || slices.ContainsFunc(wrap.Names(f), func(name string) bool { return choose(name) != wrap.Leave })
	})
}

// isOrIsIn is [identity.is], and knows patterns that name folders too.
func (p listed) isOrIsIn(pattern string) bool {
	if !build.IsLocalImport(pattern) {
		return p.is(pattern)
	}
	folder, err := filepath.Abs(pattern)
	return err == nil && matchesPath(filepath.ToSlash(folder), filepath.ToSlash(p.Dir))
}

// folderPattern returns the package's folder as the go command takes it in -gcflags, if it can.
func (p listed) folderPattern() (pattern string, ok bool) {
	here, _ := os.Getwd() // without it, Rel fails
	folder, err := filepath.Rel(here, p.Dir)
	ok = err == nil && !strings.Contains(folder, "...") && !strings.Contains(folder, "=")
	return "./" + filepath.ToSlash(folder) + "/", ok
}
