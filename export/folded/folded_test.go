package folded_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/folded"
	"github.com/timingview/timingview/export/internal/fixture"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// export returns what both entry points write.
func export(t *testing.T, src labels.Source, value string) string {
	var direct, viaTree strings.Builder
	require.NoError(t, folded.WriteSource(&direct, src, value))
	tr, err := tree.Of(src)
	require.NoError(t, err)
	require.NoError(t, folded.Write(&viaTree, tr, value))
	assert.ElementsMatch(t, strings.Split(direct.String(), "\n"), strings.Split(viaTree.String(), "\n"))
	return direct.String()
}

func TestValues(t *testing.T) {
	trace := fixture.Collector()
	trace.Summed(10, 1, 3, "old", "gc")
	assert.Equal(t, "gc 1000000\ngc;mark 5000000\ngc;mark;drain 4000000\ngc;sweep 3000000\nold;gc 30\n",
		export(t, trace, "wall"))
	assert.Equal(t, "gc;mark 4000000\ngc;mark;drain 1000000\nold;gc 20\n", export(t, trace, "off_cpu"))
	assert.Equal(t, "gc 1\ngc;mark 1\ngc;mark;drain 1\ngc;sweep 2\nold;gc 10\n", export(t, trace, "calls"))
}

func TestNamesStayOneFrame(t *testing.T) {
	trace := fixture.New()
	trace.Track("vm").Begin("a;b").Leaf("", 0, 1).Leaf("two\nlines 3", 0, 2).Leaf("\xff", 0, 3).End()
	assert.Equal(t, `a\x3bb;(unnamed) 1
a\x3bb;two\nlines 3 2
a\x3bb;\xff 3
`, export(t, trace, "wall"))
}

func TestValueThatNoSpanHas(t *testing.T) {
	trace := fixture.New()
	k := trace.Track("io")
	k.WallOnly = true
	k.Leaf("read", 0, 5)
	assert.EqualError(t, folded.WriteSource(io.Discard, trace, "cpu"),
		`no span has the value "cpu": this trace has calls, wall`)
}
