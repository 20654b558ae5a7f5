package tree_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func rows(tr *tree.Tree) (all []string) {
	for _, row := range tr.Flat() {
		all = append(all, describe(row.Name, &row.Stats))
	}
	return all
}

func TestFlat(t *testing.T) {
	for name, c := range map[string]struct{ scripts, want []string }{
		"one name in two places": {
			[]string{"a( x( 2 ) ) b( x( 4 ) )"},
			[]string{"a x1 2 self 0", "x x2 6 self 6", "b x1 4 self 0"},
		},
		"direct recursion": {
			[]string{"f( 2 f( 4 f( 8 ) ) )"},
			[]string{"f x3 14 self 14"},
		},
		"mutual recursion": {
			[]string{"f( 2 g( 4 f( 8 g( 16 ) ) ) )"},
			[]string{"f x2 30 self 10", "g x2 28 self 20"},
		},
		"a concurrent span is inside nothing": {
			[]string{"f( 10 )", "f: f( 2 f( 4 ) )"},
			[]string{"f x3 16 self 16"},
		},
		"nor are the spans inside it": {
			[]string{"f( 10 )", "f: g( f( 4 ) )"},
			[]string{"f x2 14 self 14", "g x1 4 self 0"},
		},
		"a path that is concurrent in part": {
			[]string{"f( 10 f( 2 ) )", "f: f( 100 )"},
			[]string{"f x3 112 self 112"},
		},
		"an ancestor without spans covers nothing": {
			[]string{"f: f( 4 )"},
			[]string{"f x1 4 self 4"},
		},
	} {
		assert.Equal(t, c.want, rows(fold(t, c.scripts...)), name)
	}
}

func TestTotal(t *testing.T) {
	tr := fold(t, "f( 2 f( 4 ) )")
	assert.Equal(t, 6*time.Nanosecond, tr.Total("f"))
	assert.Zero(t, tr.Total("other"))
}

// A name's total is the time in which any span of that name was open.
func TestFlatAgreesWithAModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		script := randomScript(rng)
		total, self := map[string]int64{}, map[string]int64{}
		var open []string
		for word := range strings.FieldsSeq(script) {
			switch passed, err := strconv.ParseInt(word, 10, 64); {
			case word == ")":
				open = open[:len(open)-1]
			case err != nil:
				open = append(open, word[:1])
			case len(open) > 0:
				self[open[len(open)-1]] += passed
				for _, name := range slices.Compact(slices.Sorted(slices.Values(open))) {
					total[name] += passed
				}
			}
		}
		tr := fold(t, script)
		require.Len(t, tr.Flat(), len(total))
		for _, row := range tr.Flat() {
			wall, self := total[row.Name], self[row.Name]
			cycles := row.Measure(labels.Cycles)
			require.Equal(t,
				[]int64{wall, self, wall / 2, self / 2, 3 * wall, 3 * self},
				[]int64{row.Wall, row.Self, row.CPU, row.SelfCPU, cycles.Total.Int64(), cycles.Self.Int64()}, script)
			require.EqualValues(t, strings.Count(script, row.Name), row.Count)
		}
		require.Equal(t, fold(t, script), tr, "Flat leaves the tree unchanged")
	}
}
