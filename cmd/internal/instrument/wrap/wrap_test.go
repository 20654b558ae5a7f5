package wrap

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/cmd/internal/instrument/source"
)

// In this package, the lines that must be wrapped say so.
const sample = `package p

type T struct{ n int }
type List[E any] []E

func leaf(x int) int            { return x + 1 }
func viaLeaves(t *T) int        { return leaf(t.get()) + len(string(rune(int(math.Sqrt(2))))) }
func (t *T) get() int           { return t.n }
func checked(x int) T           { if x < 0 { panic(fmt.Sprint(x)) }; return T(T{x}) }
func NewT() *T                  { t := &T{}; t.fill(); return t }
func (t *T) all() func(func())  { return func(yield func()) { yield() } } // wrapped
func New() io.Writer            { if fips { return slow() }; return inner.New() }
func begin() (s timing.Span)    { return timing.Begin(name()) }
func assembly()

func read(n int) []byte         { b := make([]byte, n); io.ReadFull(in, b); return b } // wrapped
func load() (*T, error)         { p := newParser(); return p.parse() } // wrapped

func (t *T) fill()              { for range t.n {} } // wrapped
func (l List[E]) wait(c chan E) { <-c } // wrapped
func sleeps()                   { time.Sleep(1) } // wrapped
func recurses(n int) int        { return recurses(n - 1) } // wrapped
func callsAssembly()            { assembly() } // wrapped
func jumps()                    { again: goto again } // wrapped

//go:noinline
func notInlined() { sleeps() } // wrapped

//go:nosplit

// A directive binds across blank lines and other comments.
func strict() { go func() { sleeps() }() }

//go:ofalaterrelease
func unknown() { sleeps() }

var handler = func() { sleeps() } // wrapped

func literals() { // wrapped
	go func() { sleeps() }() // wrapped
	defer func() { sleeps() }()
	func() { sleeps() }()
	sort.Slice(nil, func(i, j int) bool { return i < j })
}
`

func wrapped(t *testing.T, choose func(string) Choice) (lines []string, count int) {
	f, err := source.Parse("/src/p.go", []byte(sample))
	require.NoError(t, err)
	count = Package("p", []*source.File{f}, choose).Functions
	_, err = source.Parse("edited.go", f.Edited())
	require.NoError(t, err)
	lines = strings.Split(string(f.Edited()), "\n")
	require.Equal(t, "//line /src/p.go:1:1", lines[0])
	require.Len(t, lines[1:], strings.Count(sample, "\n")+1)
	return lines[1:], count
}

func TestWhatIsWrapped(t *testing.T) {
	lines, count := wrapped(t, func(string) Choice { return UnlessSmall })
	for _, line := range lines {
		assert.Equal(t, strings.Count(line, "// wrapped"), strings.Count(line, "_timingviewEnter"), line)
	}
	assert.Equal(t, strings.Count(sample, "// wrapped"), count)
}

func TestNamesAndChoices(t *testing.T) {
	var names []string
	lines, count := wrapped(t, func(name string) Choice {
		names = append(names, name)
		if name == "leaf" || name == "strict" {
			return Always
		}
		return Leave
	})
	assert.Subset(t, names, []string{"leaf", "(*T).get", "List.wait", "init"})
	assert.Equal(t, 1, count)
	assert.Contains(t, lines[5], "_timingviewEnter")
}

func TestLabels(t *testing.T) {
	f, err := source.Parse("p.go", []byte(`package p
var first, second = func() { wait() }, func() { wait() }
func init()                  { wait() }
func init()                  { go func() { wait() }() }
func (T) init()              { wait() }
func Map[E any]()            { defer func() { go func() { wait() }() }(); go func() { wait() }() }
func (l *List[E]) All() Seq  { return func() { wait() } }
func (p Pair[K, V]) swap()   { wait() }
`))
	require.NoError(t, err)
	Package("p", []*source.File{f}, func(string) Choice { return UnlessSmall })
	var labels []string
	for _, quoted := range regexp.MustCompile(`"(.*?)"`).FindAllStringSubmatch(string(f.Edited()), -1) {
		labels = append(labels, quoted[1])
	}
	assert.Equal(t, []string{
		"p.init.func1", "p.init.func2", "p.init.0", "p.init.1", "p.init.1.func1", "p.T.init",
		"p.Map[...]", "p.Map[...].func1.1", "p.Map[...].func2", "p.(*List[...]).All.func1", "p.Pair[...].swap",
	}, labels)
}
