package wrap

import (
	"fmt"
	"go/ast"
	"slices"
)

// A benchmark takes the same time however slow the code is, so its spans must say
// how many iterations they had.

// wrapBenchmark wraps fn, and reports true, if it is a benchmark or runs the loop of one.
func (w *wrapper) wrapBenchmark(fn function) bool {
	b := w.parameter(fn, "*testing.B")
	isBenchmark := fn.runByTesting && fn.signature.Params.NumFields() == 1
	if b == "" || !isBenchmark && w.find(fn, b+".N", b+".Loop", b+".RunParallel") == nil {
		return false
	}
	w.benchmarks = true
	w.addSpan(fn, fmt.Sprintf("_timingviewEnterB(%q, %s)", fn.label, b), "_timingviewExitB(_timingviewC, "+b+")")
	return true
}

// wrapParallelBody wraps fn, and reports true, if it is a goroutine of b.RunParallel.
func (w *wrapper) wrapParallelBody(fn function) bool {
	pb := w.parameter(fn, "*testing.PB")
	if pb == "" {
		return false
	}
	nexts := w.find(fn, pb+".Next()")
	if nexts == nil {
		return false
	}
	w.benchmarks = true
	w.file.Insert(fn.body.Lbrace+1, "_timingviewN := 0;")
	w.addSpan(fn, fmt.Sprintf("_timingviewEnter(&%s, %q, 1)", w.site(), fn.label), "_timingviewExitPB(_timingviewC, &_timingviewN)")
	for _, next := range nexts {
		w.file.Insert(next.Pos(), "_timingviewCount(&_timingviewN, ")
		w.file.Insert(next.End(), ")")
	}
	return true
}

// parameter returns the name of fn's parameter of a type of package testing, or "".
func (w *wrapper) parameter(fn function, typeName string) string {
	isTesting := func(spec *ast.ImportSpec) bool { return spec.Name == nil && spec.Path.Value == `"testing"` }
	if !slices.ContainsFunc(w.file.Syntax.Imports, isTesting) {
		return ""
	}
	for _, p := range fn.signature.Params.List {
		if len(p.Names) == 1 && p.Names[0].Name != "_" && w.file.Text(p.Type.Pos(), p.Type.End()) == typeName {
			return p.Names[0].Name
		}
	}
	return ""
}

// find returns the selectors and calls in fn, outside its literals, that have one of the texts.
func (w *wrapper) find(fn function, texts ...string) (found []ast.Node) {
	ast.Inspect(fn.body, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.SelectorExpr, *ast.CallExpr:
			if slices.Contains(texts, w.file.Text(node.Pos(), node.End())) {
				found = append(found, node)
			}
		}
		return true
	})
	return found
}
