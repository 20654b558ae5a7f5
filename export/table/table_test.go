package table_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/export/table"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// cell returns a table whose only row is s and 1.
func cell(t *testing.T, f table.Format, s string) []byte {
	var b bytes.Buffer
	w := table.NewWriter(&b, f, "name", "n")
	w.Text(s)
	w.Int(1)
	require.NoError(t, w.Close())
	return b.Bytes()
}

func TestCSVKeepsNamesAsText(t *testing.T) {
	for name, want := range map[string]string{
		"a-b = c":                "a-b = c",
		"'tis":                   "'tis",
		"a,\"b\"\n\tc":           "\"a,\"\"b\"\"\n\tc\"",
		"a;=1+1":                 `"a;=1+1"`,
		"=1+1":                   "'=1+1",
		"'=1+1":                  "''=1+1",
		"+A1":                    "'+A1",
		"-O2":                    "'-O2",
		" \t=A1":                 "\"' \t=A1\"",
		"\r=A1":                  `"'\r=A1"`,
		"＝A1":                    "'＝A1",
		"@SUM(A1)":               "'@SUM(A1)",
		"@f(1)//x":               "'@f(1)//x",
		"@bazel_tools//tools:sh": "@bazel_tools//tools:sh",
		"\x1b[2J\xff":            `\x1b[2J\xff`,
	} {
		assert.Equal(t, "name,n\n"+want+",1\n", string(cell(t, table.CSV, name)))
	}
}

func FuzzText(f *testing.F) {
	f.Add("=a,\"b\"\r\n\x1b\xff\u009b\U000e0001😀\\")
	f.Fuzz(func(t *testing.T, s string) {
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		text := cell(t, table.CSV, s)
		assert.False(t, bytes.ContainsFunc(text, steers))
		records, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		require.NoError(t, err)
		require.Len(t, records, 2)
		assert.NotRegexp(t, `^\s*[=+-]`, records[1][0])

		text = cell(t, table.JSON, s)
		assert.False(t, bytes.ContainsFunc(text, steers))
		var rows []struct{ Name string }
		require.NoError(t, json.Unmarshal(text, &rows))
		assert.Equal(t, string([]rune(s)), rows[0].Name)
	})
}

func TestWriter(t *testing.T) {
	var b strings.Builder
	require.NoError(t, table.NewWriter(&b, table.JSON, "a").Close())
	assert.Equal(t, "[]\n", b.String())

	b.Reset()
	w := table.NewWriter(&b, table.JSON, "a", "b")
	for _, v := range []float64{1.0 / 3, -1234.6, math.NaN(), math.Inf(1), -1e-9, 1e19} {
		w.Float(v)
	}
	require.NoError(t, w.Close())
	assert.Equal(t, `[
{"a":0.333,"b":-1235},
{"a":null,"b":null},
{"a":0,"b":10000000000000000000}
]
`, b.String())

	w = table.NewWriter(&b, table.CSV, "a", "b")
	w.Int(1)
	assert.ErrorContains(t, w.Close(), "lacks some of its 2 cells")
	assert.ErrorContains(t, table.NewWriter(&b, "xml", "a").Close(), `"xml"`)
}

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
		"self_running_ns,min_running_ns,avg_running_ns,max_running_ns"+`
a\/b\\,0,,,,,0,,,,,,,,,,,,,0,0,0,,,,
a\/b\\/whole,1,9007199254740993,8,7,5,0,,,,6,,,,,,,,,1,0,0,4,,,
partial,2,15,15,,,5,2.5,3,5,,,,,,,2.5,5,5,0,0,0,,1.5,1.5,1.5
`, b.String())
	assert.Equal(t, `a\/b\\/whole`, table.Path([]string{`a/b\`, "whole"}))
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
