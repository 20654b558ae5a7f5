// Package wrap makes spans of a package's functions, by syntax alone.
//
// A wrapped function gains one statement, on the line of its opening brace:
//
//	if !funcs[7].off && enter(&funcs[7]) { defer exit() }
//
// It gains no frame, so tracebacks, runtime.Caller and recover are as they were.
// enter and exit are bound by the linker, so that a package which the recorder
// imports can call them too.
package wrap

import (
	"fmt"
	"go/ast"
	"regexp"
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

// Package wraps the functions that choose picks, and returns how many. choose gets
// names such as "parse", "DB.Len" and "(*DB).mmap". A function literal goes with
// the function that it is in, or with "init" if there is none.
func Package(files []*source.File, choose func(name string) Choice) int {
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
				w.body(f, d.Body, choice)
				w.literals(f, d.Body, choice)
			}
			previousEnd = decl.End()
		}
	}
	return w.count
}

// Declarations returns what the wrapped functions of a package need, for a file
// that imports unsafe. The package at path target defines Enter and Exit.
func Declarations(count int, target string) string {
	return fmt.Sprintf(`
type _timingviewFunc struct {
	off   bool
	state unsafe.Pointer
}

var _timingviewFuncs [%d]_timingviewFunc

//go:linkname _timingviewEnter %s.Enter
func _timingviewEnter(*_timingviewFunc) bool

//go:linkname _timingviewExit %[2]s.Exit
func _timingviewExit()
`, count, target)
}

type wrapper struct {
	small *sizer
	count int
}

func (w *wrapper) body(f *source.File, body *ast.BlockStmt, choice Choice) {
	if choice == Leave || choice == UnlessSmall && w.small.isSmall(body) {
		return
	}
	const statement = "if !_timingviewFuncs[%d].off && _timingviewEnter(&_timingviewFuncs[%[1]d]) { defer _timingviewExit() };"
	f.Insert(body.Lbrace+1, fmt.Sprintf(statement, w.count))
	w.count++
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
				w.body(f, n.Body, min(choice, UnlessSmall))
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
