// Package hooks makes Go's runtime keep each goroutine's CPU time and allocations.
//
// The table in this file is every change to the runtime's own files. Each is one
// field or one call, added to an existing line. What they call is in _source,
// which is compiled as a part of the runtime.
package hooks

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"strings"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
)

var (
	//go:embed _source/runtime.go
	common []byte
	//go:embed _source/cpu_linux.go
	linuxCPU []byte
	//go:embed _source/cpu_other.go
	noCPU []byte

	// RecorderSide is the file of the recorder's package hook that calls them.
	//
	//go:embed _source/hook.go
	RecorderSide []byte

	// SelfCheck is a program that fails unless the hooks work.
	//
	//go:embed _source/selfcheck.go
	SelfCheck []byte
)

// A hook is one change, and how to find its place.
type hook struct {
	place string // for a message
	clue  string // text that a file with the place has
	// apply makes the change if node is the place, and reports whether it is.
	apply func(f *source.File, node ast.Node) bool
}

var table = []hook{
	addField("g", "timingview TimingviewGoroutine"),
	addField("m", "timingview timingviewThread"),

	beforeResuming("execute"),
	beforeResuming("coroswitch_m"),
	atStart("dropg", "timingviewSwitch(nil)"),
	atStart("exitsyscall", "timingviewMayHaveSlept()"),
	atStart("newproc", "timingviewCreating(sys.GetCallerPC())"),
	atStart("newcoro", "timingviewCreating(sys.GetCallerPC())"),
	{"the return of newproc1", "func newproc1(", afterCreating},

	// The allocator has many entries, and more in each release. Every one counts down
	// to the heap profile's next sample, but for small objects that share a block.
	{"the allocator's nextSample", ".nextSample -=", afterAllocating},
	{"the allocator's tinyAllocs", ".tinyAllocs++", afterSharingBlock},
}

// Apply finds the hooks' places in the runtime's files. It returns the files that
// it changed, or an error and none at all.
func Apply(paths []string) ([]*source.File, error) {
	var changed []*source.File
	found := make([]bool, len(table))
	for _, path := range paths {
		f, err := applyTo(path, found)
		if err != nil {
			return nil, err
		}
		if f != nil && f.Changed() {
			changed = append(changed, f)
		}
	}
	var missing []string
	for i, h := range table {
		if !found[i] {
			missing = append(missing, h.place)
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("cannot find %s", strings.Join(missing, ", nor "))
	}
	return changed, nil
}

// applyTo returns nil for a file with no clue in it, which spares parsing most.
func applyTo(path string, found []bool) (f *source.File, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, h := range table {
		if !bytes.Contains(text, []byte(h.clue)) {
			continue
		}
		if f == nil {
			f, err = source.Parse(path, text)
			if err != nil {
				return nil, err
			}
		}
		for node := range ast.Preorder(f.Syntax) {
			applied := h.apply(f, node)
			found[i] = found[i] || applied
		}
	}
	return f, nil
}

// ApplyToTesting has a file of package testing leave the recorder's allocations out
// of its counts. Nothing else depends on that, so it need not find its places.
func ApplyToTesting(f *source.File) {
	for node := range ast.Preorder(f.Syntax) {
		if e, ok := node.(*ast.SelectorExpr); ok && f.Text(e.Pos(), e.End()) == "runtime.ReadMemStats" {
			f.Insert(e.Sel.Pos(), "Timingview")
		}
	}
}

// Added returns the files to compile with the runtime of a system, by name.
func Added(goos string) map[string][]byte {
	cpu := noCPU
	if goos == "linux" || goos == "android" {
		cpu = linuxCPU
	}
	return map[string][]byte{"timingview.go": common, "timingview_cpu.go": cpu}
}

// addField puts a field last in a struct, where it moves no other.
func addField(typeName, field string) hook {
	clue := "type " + typeName + " struct"
	return hook{clue, clue, func(f *source.File, node ast.Node) bool {
		spec, ok := node.(*ast.TypeSpec)
		if !ok || spec.Name.Name != typeName {
			return false
		}
		fields, ok := spec.Type.(*ast.StructType)
		if ok {
			f.Insert(fields.Fields.Closing, field)
		}
		return ok
	}}
}

// function returns node if it is the named function, and not a method or empty.
func function(node ast.Node, name string) *ast.FuncDecl {
	d, ok := node.(*ast.FuncDecl)
	if !ok || d.Name.Name != name || d.Recv != nil || d.Body == nil || len(d.Body.List) == 0 {
		return nil
	}
	return d
}

func lastStatement(d *ast.FuncDecl) ast.Stmt { return d.Body.List[len(d.Body.List)-1] }

func atStart(name, call string) hook {
	return hook{"func " + name, "func " + name + "(", func(f *source.File, node ast.Node) bool {
		d := function(node, name)
		if d != nil {
			f.Insert(d.Body.Lbrace+1, call+";")
		}
		return d != nil
	}}
}

// beforeResuming hooks a function that ends in gogo(&GOROUTINE.sched).
func beforeResuming(name string) hook {
	return hook{"the gogo of " + name, "func " + name + "(", func(f *source.File, node ast.Node) bool {
		d := function(node, name)
		if d == nil {
			return false
		}
		last := lastStatement(d)
		rest, isGogo := strings.CutPrefix(f.Text(last.Pos(), last.End()), "gogo(&")
		goroutine, isSched := strings.CutSuffix(rest, ".sched)")
		if !isGogo || !isSched {
			return false
		}
		f.Insert(last.Pos(), "timingviewSwitch("+goroutine+");")
		return true
	}}
}

// afterCreating hooks newproc1, which takes the creator and returns the new goroutine.
func afterCreating(f *source.File, node ast.Node) bool {
	d := function(node, "newproc1")
	if d == nil {
		return false
	}
	last, ok := lastStatement(d).(*ast.ReturnStmt)
	if !ok || len(last.Results) != 1 {
		return false
	}
	created, ok := last.Results[0].(*ast.Ident)
	for _, p := range d.Type.Params.List {
		if ok && len(p.Names) == 1 && f.Text(p.Type.Pos(), p.Type.End()) == "*g" {
			f.Insert(last.Pos(), fmt.Sprintf("timingviewCreated(%s, %s);", created, p.Names[0]))
			return true
		}
	}
	return false
}

func isField(e ast.Expr, name string) bool {
	selector, ok := e.(*ast.SelectorExpr)
	return ok && selector.Sel.Name == name
}

func afterAllocating(f *source.File, node ast.Node) bool {
	s, ok := node.(*ast.AssignStmt)
	if !ok || s.Tok != token.SUB_ASSIGN || !isField(s.Lhs[0], "nextSample") {
		return false
	}
	f.Insert(s.End(), "; timingviewAllocated("+f.Text(s.Rhs[0].Pos(), s.End())+")")
	return true
}

func afterSharingBlock(f *source.File, node ast.Node) bool {
	s, ok := node.(*ast.IncDecStmt)
	if !ok || s.Tok != token.INC || !isField(s.X, "tinyAllocs") {
		return false
	}
	f.Insert(s.End(), "; timingviewAllocated(0)")
	return true
}
