// Package wrap makes spans of a package's functions, by syntax alone.
//
// A wrapped function gains one statement, on the line of its opening brace:
//
//	if !funcs[7].off { if c := enter(&funcs[7], keep); c.function != nil { defer exit(c) } }
//
// It gains no frame, so tracebacks, runtime.Caller and recover are as they were.
// enter and exit are bound by the linker, so that a package which the recorder
// imports can call them too.
package wrap

import (
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
)

// A Choice says whether to wrap a function.
type Choice int

// The choices, from the weakest to the strongest.
const (
	Leave Choice = iota
	UnlessSmall
	Always
)

// Package wraps the functions that choose picks. choose gets
// names such as "parse", "DB.Len" and "(*DB).mmap". A function literal goes with
// the function that it is in, or with "init" if there is none.
func Package(files []*source.File, choose func(name string) Choice) Result {
	w := wrapper{small: newSizer(files)}
	for _, f := range files {
		previousEnd := f.Syntax.Name.End()
		for _, decl := range f.Syntax.Decls {
			d, isFunc := decl.(*ast.FuncDecl)
			switch {
			case !isFunc:
				w.literals(f, decl, choose("init"))
			case d.Body != nil && !hasStrictDirective(f.Text(previousEnd, d.Pos())):
				choice := choose(name(d))
				w.function(f, d.Type, d.Body, choice)
				w.literals(f, d.Body, choice)
			}
			previousEnd = decl.End()
		}
	}
	return w.Result
}

// Names returns the names that [Package] would ask about for a file.
func Names(f *source.File) []string {
	names := []string{"init"}
	for _, decl := range f.Syntax.Decls {
		if d, ok := decl.(*ast.FuncDecl); ok {
			names = append(names, name(d))
		}
	}
	return names
}

// Exported puts a statement first in each exported function, and method of an exported type.
func Exported(f *source.File, statement string) {
	for _, decl := range f.Syntax.Decls {
		d, ok := decl.(*ast.FuncDecl)
		if ok && d.Body != nil && d.Name.IsExported() && ast.IsExported(strings.TrimPrefix(name(d), "(*")) {
			f.Insert(d.Body.Lbrace+1, statement)
		}
	}
}

type wrapper struct {
	Result
	small *sizer
}

func (w *wrapper) function(f *source.File, signature *ast.FuncType, body *ast.BlockStmt, choice Choice) {
	if choice == Leave || choice == UnlessSmall && w.small.isSmall(body) {
		return
	}
	// The end of its span would end the one that it hands to its caller.
	if results := signature.Results; results != nil && strings.Contains(f.Text(results.Pos(), results.End()), "timing.Span") {
		return
	}
	keep := 0 // a number, since a program may have given "true" a meaning of its own
	if choice == Always {
		keep = 1
	}
	site := fmt.Sprintf("_timingviewFuncs[%d]", w.Functions)
	enter, exit := fmt.Sprintf("_timingviewEnter(&%s, %d)", site, keep), "_timingviewExit(_timingviewC)"
	if b := benchmarkOf(f, signature, body); b != "" {
		enter = fmt.Sprintf("_timingviewEnterB(&%s, _timingviewNameOf(%s))", site, b)
		exit, w.benchmarks = "_timingviewExitB(_timingviewC, "+b+")", true
	}
	const statement = "if !%s.off { if _timingviewC := %s; _timingviewC.function != nil { defer %s } };"
	f.Insert(body.Lbrace+1, fmt.Sprintf(statement, site, enter, exit))
	w.Functions++
}

// benchmarkOf returns the name of a function's *testing.B, if it runs that one's loop.
// Such a function takes the same time however slow the code is, so its span must say
// how many iterations it had.
func benchmarkOf(f *source.File, signature *ast.FuncType, body *ast.BlockStmt) string {
	isTesting := func(spec *ast.ImportSpec) bool { return spec.Name == nil && spec.Path.Value == `"testing"` }
	for _, p := range signature.Params.List {
		if len(p.Names) != 1 || f.Text(p.Type.Pos(), p.Type.End()) != "*testing.B" {
			continue
		}
		loops, b := false, p.Names[0].Name
		ast.Inspect(body, func(node ast.Node) bool {
			if e, ok := node.(*ast.SelectorExpr); ok {
				loops = loops || slices.Contains([]string{b + ".N", b + ".Loop", b + ".RunParallel"}, f.Text(e.Pos(), e.End()))
			}
			_, isLiteral := node.(*ast.FuncLit)
			return !isLiteral
		})
		if loops && slices.ContainsFunc(f.Syntax.Imports, isTesting) {
			return b
		}
	}
	return ""
}

// literals wraps the function literals in root. One that is called or deferred
// where it stands is only a block of its function, and is left alone.
func (w *wrapper) literals(f *source.File, root ast.Node, choice Choice) {
	started, called := map[*ast.CallExpr]bool{}, map[ast.Expr]bool{}
	for node := range ast.Preorder(root) {
		switch n := node.(type) {
		case *ast.GoStmt:
			started[n.Call] = true
		case *ast.CallExpr:
			called[ast.Unparen(n.Fun)] = !started[n]
		case *ast.FuncLit:
			if !called[n] {
				w.function(f, n.Type, n.Body, min(choice, UnlessSmall))
			}
		}
	}
}

var directive = regexp.MustCompile(`(?m)^\s*//go:(\w+)`)

// hasStrictDirective reports whether the comments before a function promise the
// compiler something that a call and a defer might break, as go:nosplit does. One
// that we do not know is taken to.
func hasStrictDirective(comments string) bool {
	for _, match := range directive.FindAllStringSubmatch(comments, -1) {
		switch match[1] {
		case "noinline", "generate", "fix", "linkname", "wasmexport":
		default:
			return true
		}
	}
	return false
}

// name returns a function's name as Go prints it, less the package and any "[...]".
func name(d *ast.FuncDecl) string {
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return d.Name.Name
	}
	format := "T."
	for node := range ast.Preorder(d.Recv.List[0].Type) {
		switch n := node.(type) {
		case *ast.StarExpr:
			format = "(*T)."
		case *ast.Ident:
			return strings.Replace(format, "T", n.Name, 1) + d.Name.Name
		}
	}
	return d.Name.Name
}
