package table_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

func TestTreeLeavesUnknownsEmpty(t *testing.T) {
	paths := labels.NewPaths()
	lost := paths.Child(labels.Root, `a/b\`)
	whole, partial := paths.Child(lost, "whole"), paths.Child(labels.Root, "partial")
	var v labels.Values
	v.Set(labels.Running, 6, 4)
	var fold tree.Fold
	fold.End(&labels.Span{Path: whole, Wall: 1<<53 + 1, Self: 8, CPU: 7, SelfCPU: 5, Flags: labels.Open, Values: &v})
	fold.End(&labels.Span{Path: partial, Wall: 10, Self: 10, Iterations: 4, Values: &v})
	fold.End(&labels.Span{Path: partial, Wall: 5, Self: 5, Iterations: 1, CPU: -1, SelfCPU: -1})

	var b strings.Builder
	require.NoError(t, table.Tree(&b, fold.Finish(labels.Info{Paths: paths}), table.CSV))
	assert.Equal(t, "path,count,wall_ns,self_wall_ns,cpu_ns,self_cpu_ns,iterations,"+
		"min_wall_ns,avg_wall_ns,max_wall_ns,"+
		"running_ns,runnable_ns,blocked_ns,syscall_ns,gc_assist_ns,gc_pause_ns,"+
		"p50_wall_ns,p90_wall_ns,p99_wall_ns,open,forced,concurrent,"+
		"self_running_ns,min_running_ns,avg_running_ns,max_running_ns,lower_bound"+`
a\/b\\,0,,,,,0,,,,,,,,,,,,,0,0,0,,,,,0
a\/b\\/whole,1,9007199254740993,8,7,5,0,,,,6,,,,,,,,,1,0,0,4,,,,1
partial,2,15,15,,,5,2.5,3,5,,,,,,,2.5,5,5,0,0,0,,1.5,1.5,1.5,0
`, b.String())
}

func TestSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 50 {
		rows := make([]tree.Row, size)
		for i := range rows {
			rows[i].Name = strconv.Itoa(i)
			rows[i].Add(&labels.Span{Wall: 9, CPU: random.Int64N(6) - 1})
		}
		want := slices.Clone(rows)
		slices.SortFunc(want, func(a, b tree.Row) int {
			return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.Name, b.Name))
		})
		require.NoError(t, table.Sort(rows, "cpu"))
		assert.Equal(t, want, rows)
	}
	for _, by := range []string{"name", "count", "self", "self_wall", "self_wall_ns", "self_cpu", "p99"} {
		assert.NoError(t, table.Sort(nil, by))
	}
	assert.ErrorContains(t, table.Sort(nil, "cycles"), `no column "cycles" to sort by: there are name, count,`)
}
