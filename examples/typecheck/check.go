package main

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"sync"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// A unit is one package on its way through the checker.
type unit struct {
	source  *build.Package
	imports map[string]*unit

	done    chan struct{} // closed once checked or err is set
	checked *types.Package
	err     error
}

// Import implements types.Importer.
func (u *unit) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	return u.imports[path].checked, u.imports[path].err
}

// A plan lists packages, each after those that it imports.
type plan struct {
	order  []*unit
	byPath map[string]*unit
}

func checkAll(rec *timing.Recorder, workers int, packages []string) error {
	t := rec.Track("main")
	defer t.Close()
	defer t.Begin("typecheck").End()

	phase := t.Begin("plan")
	p := plan{byPath: map[string]*unit{}}
	for _, path := range packages {
		if _, err := p.add(t, path, ""); err != nil {
			return err
		}
	}
	queue := make(chan *unit, len(p.order))
	for _, u := range p.order {
		queue <- u
	}
	close(queue)

	phase = phase.Next("build", labels.Int("packages", len(p.order)))
	files := token.NewFileSet()
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			t := phase.Track("worker")
			defer t.Close()
			for u := range queue {
				u.checked, u.err = u.check(t, files)
				close(u.done)
			}
		})
	}
	running.Wait()
	phase.End()

	for _, u := range p.order {
		if u.err != nil {
			return u.err
		}
	}
	return nil
}

// add plans the package that path names when it is imported from dir.
func (p *plan) add(t *timing.Track, path, dir string) (*unit, error) {
	if u := p.byPath[path]; u != nil {
		return u, nil
	}
	context := build.Default
	context.CgoEnabled = false
	span := t.Begin("locate", labels.String("package", path))
	source, err := context.Import(path, dir, 0)
	span.End()
	if err != nil {
		return nil, err
	}
	u := &unit{source: source, imports: map[string]*unit{}, done: make(chan struct{})}
	p.byPath[path] = u
	for _, path := range source.Imports {
		if path == "unsafe" {
			continue
		}
		if u.imports[path], err = p.add(t, path, source.Dir); err != nil {
			return nil, err
		}
	}
	p.order = append(p.order, u)
	return u, nil
}

func (u *unit) check(t *timing.Track, files *token.FileSet) (*types.Package, error) {
	name := labels.String("package", u.source.ImportPath)
	defer t.Begin("package", name).End()

	var parsed []*ast.File
	for _, file := range u.source.GoFiles {
		span := t.Begin("parse", name, labels.String("file", file))
		f, err := parser.ParseFile(files, filepath.Join(u.source.Dir, file), nil, parser.SkipObjectResolution)
		span.End()
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, f)
	}

	// The imports left the queue earlier, so other workers have them in hand.
	// This span is all wall time and no CPU.
	phase := t.Begin("wait for imports", name)
	for _, imported := range u.imports {
		<-imported.done
	}
	defer phase.Next("check", name).End()
	config := types.Config{Importer: u}
	return config.Check(u.source.ImportPath, files, parsed, nil)
}
