// Package source adds text to Go files without moving any line, so that
// tracebacks, profiles and debuggers see the original's names and numbers.
package source

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
)

// A File is a parsed Go file, and the text that is to be added to it.
type File struct {
	Path   string
	Syntax *ast.File

	text      []byte
	positions *token.File
	additions []addition
}

type addition struct {
	offset int
	text   string
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse parses text as the file at path.
func Parse(path string, text []byte) (*File, error) {
	// A byte order mark is legal only at the very start, where Edited puts a comment.
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, path, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	return &File{Path: path, Syntax: syntax, text: text, positions: files.File(syntax.FileStart)}, nil
}

// Text returns the original text between two positions.
func (f *File) Text(from, to token.Pos) string {
	return string(f.text[f.positions.Offset(from):f.positions.Offset(to)])
}

// Insert adds text, which must hold no line break, at a position.
func (f *File) Insert(at token.Pos, text string) {
	f.additions = append(f.additions, addition{f.positions.Offset(at), text})
}

// Changed reports whether anything was inserted.
func (f *File) Changed() bool { return len(f.additions) > 0 }

// Edited returns the file with its additions. Wherever it is saved, the compiler
// takes it to be at f.Path.
func (f *File) Edited() []byte {
	slices.SortStableFunc(f.additions, func(a, b addition) int { return cmp.Compare(a.offset, b.offset) })
	edited := fmt.Appendf(nil, "//line %s:1:1\n", f.Path)
	copied := 0
	for _, a := range f.additions {
		edited = append(append(edited, f.text[copied:a.offset]...), a.text...)
		copied = a.offset
	}
	return append(edited, f.text[copied:]...)
}
