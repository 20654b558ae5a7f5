package instrument

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/timingview/timingview"
)

// injectedTag keeps x/sys out of the recorder.
const injectedTag = "timingview_injected"

// A unit is a package to compile, as "go list" describes it.
type unit struct {
	ImportPath, Dir string
	Standard        bool
	GoFiles, SFiles []string
	Imports         []string
	ImportMap       map[string]string

	text []byte // of its only file, if that is on no disk
}

// A builder compiles the packages that a program lacks, against those that it has.
// The go command cannot: it would build its own copies of the program's packages,
// and they would differ with any flag that we did not know of, such as a PGO profile.
type builder struct {
	toolchain
	dir       string
	sanitizer string
	codeFlags []string
	hooked    bool

	program map[string]string // archives by import path
	added   map[string]string

	units   map[string]*unit // the recorder and all that it imports, once needed
	version string
	unpack  func() error
}

// build adds a package, and first whatever it imports that is missing.
func (b *builder) build(u *unit) error {
	if b.unpack == nil {
		b.version = linkVersion()
		b.unpack = sync.OnceValue(func() error { return os.CopyFS(b.sources(), timingview.Sources) })
	}
	archives := map[string]string{}
	var config []byte
	var fingerprints []string
	for _, path := range u.Imports {
		if path == "unsafe" {
			continue
		}
		linkedAs, archive, err := b.provide(path)
		if err != nil {
			return err
		}
		fingerprint, err := readFingerprint(archive)
		if err != nil {
			return err
		}
		archives[linkedAs], fingerprints = archive, append(fingerprints, linkedAs, string(fingerprint))
		config = fmt.Appendf(config, "importmap %s=%s\n", path, linkedAs)
	}
	for written, meant := range u.ImportMap {
		config = fmt.Appendf(config, "importmap %s=%s\n", written, meant)
	}
	config = append(config, formatImports(archives)...)

	path := b.linkedAs(u)
	name := key("package", path, b.version, u.text, b.sanitizer, b.codeFlags, b.hooked, fingerprints)
	archive, err := b.cached(name, func() ([]byte, error) { return b.compile(u, config) })
	b.added[path] = archive
	return err
}

// provide returns the path under which a package is linked, and its archive.
func (b *builder) provide(path string) (linkedAs, archive string, err error) {
	// A program with a recorder of its own must not get a second.
	if b.program[path] != "" && (b.program[recorderPath] != "" || !strings.Contains(path, ".")) {
		return path, b.program[path], nil
	}
	if b.units == nil {
		if err := b.list(); err != nil {
			return "", "", err
		}
	}
	u := b.units[path]
	linkedAs = b.linkedAs(u)
	if b.program[linkedAs] == "" && b.added[linkedAs] == "" {
		err = b.build(u)
	}
	return linkedAs, cmp.Or(b.program[linkedAs], b.added[linkedAs]), err
}

// linkedAs keeps a part of the recorder apart from the program's own copy of it,
// which may be of another version.
func (b *builder) linkedAs(u *unit) string {
	if !u.Standard && b.program[u.ImportPath] != "" {
		return startPath + "/" + u.ImportPath
	}
	return u.ImportPath
}

func (b *builder) sources() string { return filepath.Join(b.dir, "sources") }

// list asks the go command which packages and files the recorder has on this system.
func (b *builder) list() error {
	listing, err := b.cachedText(key("list", b.version, b.sanitizer), func() (string, error) {
		if err := b.unpack(); err != nil {
			return "", err
		}
		const fields = "-json=ImportPath,Dir,Standard,GoFiles,SFiles,Imports,ImportMap"
		cmd, err := b.inOwnModule(b.sources(), "list", "-deps", fields, "-tags="+injectedTag+","+b.sanitizer, recorderPath)
		if err != nil {
			return "", err
		}
		return output(cmd)
	})
	b.units = map[string]*unit{}
	for d := json.NewDecoder(strings.NewReader(listing)); err == nil && d.More(); {
		u := new(unit)
		err = d.Decode(u)
		if folder, ours := strings.CutPrefix(u.ImportPath, module); ours {
			u.Dir = filepath.Join(b.sources(), folder) // the listing may be an earlier build's
		}
		b.units[u.ImportPath] = u
	}
	return err
}

// compile returns a package's archive. imports is the compiler's -importcfg.
func (b *builder) compile(u *unit, imports []byte) ([]byte, error) {
	work := filepath.Join(b.dir, "objects", u.ImportPath)
	in := func(name string) string { return filepath.Join(work, name) }
	files := map[string][]byte{"importcfg": imports, "go_asm.h": nil}
	if u.text != nil {
		u.Dir, files[u.GoFiles[0]] = work, u.text
	} else if err := b.unpack(); err != nil {
		return nil, err
	}
	for name, data := range files {
		if err := writeFile(in(name), data); err != nil {
			return nil, err
		}
	}

	goFiles := packageFiles{dir: work}
	for _, name := range u.GoFiles {
		goFiles.paths = append(goFiles.paths, filepath.Join(u.Dir, name))
	}
	if b.hooked {
		if err := goFiles.addHooks(u.ImportPath, b.goos); err != nil {
			return nil, err
		}
	}

	trim := u.Dir + "=>" + u.ImportPath + ";" + work + "=>" + u.ImportPath
	common := append([]string{"-p", b.linkedAs(u), "-trimpath", trim}, b.codeFlags...)
	compile := []string{"-pack", "-o", in("package.a"), "-importcfg", in("importcfg"), fmt.Sprint("-c=", runtime.GOMAXPROCS(0))}
	if u.Standard {
		compile = append(compile, "-std")
	} else {
		compile = append(compile, "-lang="+oldestGo)
	}
	if b.sanitizer != "" {
		compile = append(compile, "-"+b.sanitizer)
	}
	assemble := []string{
		"-I", work, "-I", filepath.Join(b.root, "pkg", "include"),
		"-D", "GOOS_" + b.goos, "-D", "GOARCH_" + b.goarch, "-D", b.processorLevel(),
	}
	if u.Standard && b.isAtLeast("go1.27") {
		assemble = append(assemble, "-std")
	}
	run := func(tool string, args ...[]string) error {
		cmd := exec.Command(b.tool(tool), slices.Concat(common, slices.Concat(args...))...)
		cmd.Dir = u.Dir
		_, err := output(cmd)
		return err
	}

	if len(u.SFiles) > 0 {
		if err := run("asm", assemble, []string{"-gensymabis", "-o", in("symabis")}, u.SFiles); err != nil {
			return nil, err
		}
		compile = append(compile, "-symabis", in("symabis"), "-asmhdr", in("go_asm.h"))
	}
	if err := run("compile", compile, goFiles.paths); err != nil {
		return nil, err
	}
	archive, err := os.ReadFile(in("package.a"))
	if err != nil {
		return nil, err
	}
	for i, name := range u.SFiles {
		if err := run("asm", assemble, []string{"-o", in("assembly.o"), name}); err != nil {
			return nil, err
		}
		object, err := os.ReadFile(in("assembly.o"))
		if err != nil {
			return nil, err
		}
		archive = appendMember(archive, fmt.Sprint(i, ".o"), object)
	}
	return archive, nil
}
