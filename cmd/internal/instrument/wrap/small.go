package wrap

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
)

// smallSize is a count of syntax nodes, a little over what the compiler inlines.
const smallSize = 120

// quickNames are the predeclared functions and types, and the standard packages
// whose functions only compute.
var quickNames = strings.Fields(`
	append cap clear close complex copy delete imag len make max min new real recover
	any bool byte complex64 complex128 error float32 float64 int int8 int16 int32 int64
	rune string uint uint8 uint16 uint32 uint64 uintptr
	atomic. bits. errors. math. unicode. unsafe. utf8. utf16.`)

// A sizer finds the functions that are better left unwrapped. A span would cost
// more than they do, and a wrapped function is never inlined. It knows no types,
// and goes by names: a wrong guess costs a span or some speed, and nothing else.
type sizer struct {
	types map[string]bool
	// bodies has the package's functions by name, and its methods by ".name".
	bodies map[string][]*ast.BlockStmt
	quick  map[string]bool // the answers so far
}

func newSizer(files []*source.File) *sizer {
	s := &sizer{types: map[string]bool{}, bodies: map[string][]*ast.BlockStmt{}, quick: map[string]bool{}}
	for _, f := range files {
		for node := range ast.Preorder(f.Syntax) {
			switch n := node.(type) {
			case *ast.TypeSpec:
				s.types[n.Name.Name] = true
			case *ast.FuncDecl:
				key := n.Name.Name
				if n.Recv != nil {
					key = "." + key
				}
				s.bodies[key] = append(s.bodies[key], n.Body)
			}
		}
	}
	return s
}

// A shape is what a function's body holds, outside its function literals.
type shape struct {
	size          int
	slowCalls     int
	mayLast       bool // it loops, waits or starts a goroutine
	returnsObject bool // that it has made
}

func (s shape) isQuickLeaf() bool { return s.size <= smallSize && !s.mayLast && s.slowCalls == 0 }

// isConstructor is true of a function such as bufio.NewReaderSize. Once inlined,
// its object can live on the caller's stack, so wrapping it would add allocations.
func (s shape) isConstructor() bool {
	return s.size <= smallSize/2 && !s.mayLast && s.slowCalls <= 2 && s.returnsObject
}

func (s *sizer) isSmall(body *ast.BlockStmt) bool {
	found := s.shapeOf(body)
	return found.isQuickLeaf() || found.isConstructor()
}

func (s *sizer) shapeOf(body *ast.BlockStmt) (found shape) {
	var objects []string // the variables that hold a new one
	isObject := func(e ast.Expr) bool {
		name, ok := e.(*ast.Ident)
		return makesObject(e) || ok && slices.Contains(objects, name.Name)
	}
	ast.Inspect(body, func(node ast.Node) bool {
		if node != nil {
			found.size++
		}
		switch n := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.ForStmt, *ast.RangeStmt, *ast.SelectStmt, *ast.SendStmt, *ast.GoStmt, *ast.LabeledStmt:
			found.mayLast = true
		case *ast.UnaryExpr:
			found.mayLast = found.mayLast || n.Op == token.ARROW
		case *ast.AssignStmt:
			if name, ok := n.Lhs[0].(*ast.Ident); ok && makesObject(n.Rhs[0]) {
				objects = append(objects, name.Name)
			}
		case *ast.ReturnStmt:
			found.returnsObject = found.returnsObject || slices.ContainsFunc(n.Results, isObject)
		case *ast.CallExpr:
			if isIdent(n.Fun, "panic") {
				return false // making its message is not the usual path
			}
			if !s.isQuickCallee(n.Fun) {
				found.slowCalls++
			}
		}
		return true
	})
	return found
}

func isIdent(e ast.Expr, name string) bool {
	ident, ok := e.(*ast.Ident)
	return ok && ident.Name == name
}

func makesObject(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.UnaryExpr:
		return e.Op == token.AND
	case *ast.CallExpr:
		if isIdent(e.Fun, "make") && len(e.Args) > 0 {
			// One of any size is on the heap whatever is inlined.
			_, sized := e.Args[len(e.Args)-1].(*ast.BasicLit)
			return sized || len(e.Args) == 1
		}
		name, ok := e.Fun.(*ast.Ident)
		if selector, isSelector := e.Fun.(*ast.SelectorExpr); isSelector {
			name, ok = selector.Sel, !isIdent(selector.X, "errors")
		}
		return ok && strings.HasPrefix(strings.ToLower(name.Name), "new")
	case *ast.FuncLit, *ast.CompositeLit:
		return true
	}
	return false
}

func (s *sizer) isQuickCallee(callee ast.Expr) bool {
	switch e := ast.Unparen(callee).(type) {
	case *ast.Ident:
		if s.bodies[e.Name] != nil {
			return s.allQuick(e.Name)
		}
		return s.types[e.Name] || slices.Contains(quickNames, e.Name)
	case *ast.SelectorExpr:
		pkg, ok := e.X.(*ast.Ident)
		return ok && slices.Contains(quickNames, pkg.Name+".") || s.allQuick("."+e.Sel.Name)
	case *ast.IndexExpr:
		return s.isQuickCallee(e.X)
	case *ast.IndexListExpr:
		return s.isQuickCallee(e.X)
	case *ast.StarExpr, *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.FuncType, *ast.InterfaceType:
		return true // a conversion
	}
	return false
}

// allQuick reports whether there are functions under a key, and all are quick leaves.
func (s *sizer) allQuick(key string) bool {
	if quick, known := s.quick[key]; known {
		return quick
	}
	s.quick[key] = false // recursion is a loop
	s.quick[key] = s.bodies[key] != nil && !slices.ContainsFunc(s.bodies[key], func(body *ast.BlockStmt) bool {
		return body == nil || !s.shapeOf(body).isQuickLeaf()
	})
	return s.quick[key]
}
