package docs

import (
	"go/token"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// layers lists folders from the bottom up. A package belongs to the longest one
// that it is in, and imports only from that folder and from lower layers.
var layers = [][]string{
	{"internal/caps", "internal/steadytest"},
	{module, "labels"},
	{"internal/events"},
	{"internal/notes"},
	{"timing/tree"},
	{"internal/report"},
	{"internal/eventtest", "internal/cells", "internal/atomicfile", "timing/internal", "pretty"},
	{"timing", "timing/tracefile", "internal/chrometrace", "internal/gotrace", "timing/query", "timing/diff"},
	{"timing/input", "timing/gpu", "timing/timingtest", "export/internal", "internal/difftext", "internal/explain"},
	{"export"},
	{"timing/live"},
	{"cmd", "examples", "docs", "timing/internal/bench"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func layerOf(path string) (layer int, folder string) {
	for i, folders := range layers {
		for _, f := range folders {
			if within(path, f) && len(f) > len(folder) {
				layer, folder = i, f
			}
		}
	}
	return layer, folder
}

// imports maps each package to what it imports on any system, tests aside. Paths
// within the module start at its root.
func imports(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	for _, p := range packages(t) {
		for _, file := range p.parse(t, token.NewFileSet(), false) {
			for _, spec := range file.Imports {
				path := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module+"/")
				if !slices.Contains(graph[p.path()], path) {
					graph[p.path()] = append(graph[p.path()], path)
				}
			}
		}
	}
	return graph
}

func TestImportsPointOneWay(t *testing.T) {
	for from, paths := range imports(t) {
		layer, folder := layerOf(from)
		assert.NotEmpty(t, folder, "%s is in no layer", from)
		for _, to := range paths {
			toLayer, toFolder := layerOf(to)
			switch toFolder {
			case "": // another module
			case folder:
				assert.NotEqual(t, "export", folder, "%s imports %s, but exports are leaves", from, to)
			default:
				assert.Less(t, toLayer, layer, "%s imports %s", from, to)
			}
		}
	}
}

func TestCoreImportsOnlyTheStandardLibraryAndSys(t *testing.T) {
	graph := imports(t)
	core := []string{"timing", "pretty"}
	for i := 0; i < len(core); i++ {
		for _, to := range graph[core[i]] {
			if host, _, _ := strings.Cut(to, "/"); strings.Contains(host, ".") {
				assert.True(t, within(to, "golang.org/x/sys"), "%s imports %s", core[i], to)
			} else if !slices.Contains(core, to) {
				core = append(core, to)
			}
		}
	}
	assert.Contains(t, core, "labels")
	assert.NotContains(t, core, "C")
}
