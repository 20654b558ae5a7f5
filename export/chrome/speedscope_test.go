package chrome_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
)

type calls struct{ Calls, Wall int64 }

// loaded is what testdata/speedscope.mjs prints.
type loaded struct {
	Profiles, Troubles []string
	Paths              map[string]calls
}

func loadInSpeedscope(t *testing.T, src labels.Source) (got loaded) {
	const speedscope = "../../.ci/node_modules/speedscope"
	if _, err := os.Stat(speedscope); err != nil && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("run npm ci in .ci to get speedscope")
	}
	data, _ := export(t, src)
	file := filepath.Join(t.TempDir(), "trace.json")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	cmd := exec.Command("node", "testdata/speedscope.mjs", speedscope, file)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String()[max(stderr.Len()-2000, 0):])
	require.NoError(t, json.Unmarshal(out, &got))
	return got
}

// ties has spans of one name that end and begin together, and some of no length.
func ties() labels.Source {
	trace := fixture.New()
	k := trace.Track("vm")
	for i := range 3 {
		k.Begin("a").Begin("empty").Leaf("a", 0, 0).End()
		k.Begin("b", labels.Int("n", i)).Leaf("a", 100, 100).Leaf("a", 100, 100).End().End()
		k.Leaf("a", 0, 0, labels.Int("n", i))
	}
	return trace
}

func TestSpeedscopeFindsOurTree(t *testing.T) {
	for name, test := range map[string]struct {
		src      labels.Source
		profiles int
		slack    float64 // in nanoseconds for each path, from the spans of no length
	}{
		"requests":  {requests(t, 5, query), 5, 0},
		"recursion": {recursion(600), 1, 0},
		"ties":      {ties(), 1, 6},
	} {
		t.Run(name, func(t *testing.T) {
			got := loadInSpeedscope(t, test.src)
			assert.Empty(t, got.Troubles)
			assert.Len(t, got.Profiles, test.profiles)
			for n := range eventtest.Fold(t, test.src).All() {
				path := strings.Join(n.Path(), ";")
				assert.Equal(t, n.Count, got.Paths[path].Calls, path)
				assert.InDelta(t, n.Wall, got.Paths[path].Wall, test.slack, path)
				delete(got.Paths, path)
			}
			assert.Empty(t, got.Paths, "paths that the tree lacks")
		})
	}
}
