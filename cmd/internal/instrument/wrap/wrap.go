// Package wrap makes spans of a package's functions, by syntax alone.
//
// A wrapped function gains one statement, on the line of its opening brace:
//
//	if !funcs[7].off { if c := enter(&funcs[7], "main.parse", keep); c.function != nil { defer exit(c) } }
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

// Package wraps the functions that choose picks, and begins their labels with pkg.
// choose gets names such as "parse", "DB.Len" and "(*DB).mmap". A function literal
// goes with the function that it is in, or with "init" if there is none.
func Package(pkg string, files []*source.File, choose func(name string) Choice) Result {
	w := wrapper{small: newSizer(files), literalCounts: map[string]int{}}
	inits := 0
	for _, f := range files {
		w.file = f
		previousEnd := f.Syntax.Name.End()
		for _, decl := range f.Syntax.Decls {
			comments := f.Text(previousEnd, decl.Pos())
			previousEnd = decl.End()
			d, isFunc := decl.(*ast.FuncDecl)
			if !isFunc {
				w.literals(decl, pkg+".init.func", choose("init"))
				continue
			}
			label := pkg + "." + printedName(d)
			if name(d) == "init" {
				label += fmt.Sprint(".", inits)
				inits++
			}
			if d.Body != nil && !hasStrictDirective(comments) {
				choice := choose(name(d))
				w.wrap(function{label, d.Type, d.Body, strings.HasPrefix(name(d), "Benchmark")}, choice)
				w.literals(d.Body, label+".func", choice)
			}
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
	small         *sizer
	file          *source.File   // the one being wrapped
	literalCounts map[string]int // by the prefix of their labels
}

// A function is a declared one or a literal.
type function struct {
	label     string
	signature *ast.FuncType
	body      *ast.BlockStmt
	// runByTesting says that package testing calls it, if it takes a *testing.B.
	runByTesting bool
}

func (w *wrapper) wrap(fn function, choice Choice) {
	if choice == Leave || choice == UnlessSmall && w.small.isSmall(fn.body) {
		return
	}
	// The end of its span would end the one that it hands to its caller.
	results := fn.signature.Results
	if results != nil && strings.Contains(w.file.Text(results.Pos(), results.End()), "timing.Span") {
		return
	}
	if !w.wrapBenchmark(fn) && !w.wrapParallelBody(fn) {
		keep := 0 // a number, since a program may have given "true" a meaning of its own
		if choice == Always {
			keep = 1
		}
		w.addSpan(fn, fmt.Sprintf("_timingviewEnter(&%s, %q, %d)", w.site(), fn.label, keep), "_timingviewExit(_timingviewC)")
	}
}

// site returns the variable of the next function that gets a span.
func (w *wrapper) site() string { return fmt.Sprintf("_timingviewFuncs[%d]", w.Functions) }

func (w *wrapper) addSpan(fn function, enter, exit string) {
	const statement = "if !%s.off { if _timingviewC := %s; _timingviewC.function != nil { defer %s } };"
	w.file.Insert(fn.body.Lbrace+1, fmt.Sprintf(statement, w.site(), enter, exit))
	w.Functions++
}

// literals wraps the function literals in root, and numbers them after a prefix. One that
// is called or deferred where it stands is only a block of its function, and is left alone.
//
// Go's own name for a literal cannot be the label: it has another in each function
// that its maker is inlined into.
func (w *wrapper) literals(root ast.Node, prefix string, choice Choice) {
	started, called, passedToRun := map[*ast.CallExpr]bool{}, map[ast.Expr]bool{}, map[ast.Expr]bool{}
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.GoStmt:
			started[n.Call] = true
		case *ast.CallExpr:
			called[ast.Unparen(n.Fun)] = !started[n]
			method, isMethod := n.Fun.(*ast.SelectorExpr)
			if isMethod && method.Sel.Name == "Run" && len(n.Args) == 2 {
				passedToRun[n.Args[1]] = true
			}
		case *ast.FuncLit:
			w.literalCounts[prefix]++
			label := fmt.Sprint(prefix, w.literalCounts[prefix])
			if !called[n] {
				w.wrap(function{label, n.Type, n.Body, passedToRun[n]}, min(choice, UnlessSmall))
			}
			w.literals(n.Body, label+".", choice)
			return false
		}
		return true
	})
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

// name is printedName without any "[...]".
func name(d *ast.FuncDecl) string { return strings.ReplaceAll(printedName(d), "[...]", "") }

// printedName returns a function's name as Go prints it, less the package.
func printedName(d *ast.FuncDecl) string {
	if d.Type.TypeParams != nil {
		return d.Name.Name + "[...]"
	}
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return d.Name.Name
	}
	format, parameters := "%s.%s", ""
	for node := range ast.Preorder(d.Recv.List[0].Type) {
		switch n := node.(type) {
		case *ast.StarExpr:
			format = "(*%s).%s"
		case *ast.IndexExpr, *ast.IndexListExpr:
			parameters = "[...]"
		case *ast.Ident:
			return fmt.Sprintf(format, n.Name+parameters, d.Name.Name)
		}
	}
	return d.Name.Name
}
