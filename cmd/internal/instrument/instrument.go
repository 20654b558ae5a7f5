// Package instrument builds Go programs that record without having been edited.
//
// The go command does the build, and runs each of its tools through [Tool], by its
// flag -toolexec. No source file and no go.mod changes, so the build works wherever
// a plain one does. Three steps differ:
//
//   - The runtime is compiled with hooks (package hooks).
//   - Chosen packages are compiled with their functions wrapped (package wrap). They
//     and package main also import package start, which starts the recorder.
//   - The linker is given package start, and whatever that needs and the program
//     lacks: the recorder, from sources inside this command, and a few standard
//     packages. They are compiled only then, against the program's own archives,
//     so they fit whichever flags those were built with.
//
// The go command caches a package under its sources, its flags, and what its
// tools print for -V=full. Whatever else changes our output must be in one of those.
package instrument

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"runtime"
	"strings"

	"github.com/timingview/timingview"
)

const (
	module       = "github.com/timingview/timingview"
	recorderPath = module + "/timing"
	hookPath     = recorderPath + "/internal/hook"
	// startPath is in no module, so it cannot be the path of a user's package.
	startPath = "timingview/start"
)

// compileSteps has all the code that decides what the compiler is given.
//
//go:embed compile.go files.go link.go patterns.go toolchain.go hooks/hooks.go hooks/_source source/source.go wrap/*.go
var compileSteps embed.FS

// linkSteps has the same for the linker, less the recorder.
//
//go:embed archive.go builder.go _start
var linkSteps embed.FS

// compileVersion changes only with the code that matters, so that a new release of
// this command need not compile the standard library again. This command's own
// release of Go decides which syntax it can wrap.
func compileVersion() string { return digest(compileSteps) + runtime.Version() }

func linkVersion() string { return compileVersion() + digest(linkSteps) + digest(timingview.Sources) }

func digest(files fs.FS) string {
	hash := sha256.New()
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
			data, _ := fs.ReadFile(files, path)
			fmt.Fprintln(hash, path, len(data))
			hash.Write(data)
		}
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// key hashes the things that a cached result depends on.
func key(parts ...any) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "timingview %#v", parts))
}

// within reports whether an import path is a folder's, or below it.
func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }
