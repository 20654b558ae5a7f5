package chrometrace_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/timingview/timingview/internal/chrometrace"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// events turns "PH NAME TS [DUR] [FIELD...]" into a JSON array. A name of - is
// left out, and a field is JSON text.
func events(list ...string) string {
	out := make([]string, len(list))
	for i, line := range list {
		words := strings.Fields(line)
		fields := []string{fmt.Sprintf(`"ph":%q,"ts":%s`, words[0], words[2])}
		if words[1] != "-" {
			fields = append(fields, `"name":"`+words[1]+`"`)
		}
		for _, word := range words[3:] {
			if !strings.Contains(word, ":") {
				word = `"dur":` + word
			}
			fields = append(fields, word)
		}
		out[i] = "{" + strings.Join(fields, ",") + "}"
	}
	return "[" + strings.Join(out, ",\n") + "]"
}

func read(t *testing.T, text string) *chrometrace.Trace {
	t.Helper()
	trace, err := chrometrace.Read(strings.NewReader(text), chrometrace.Options{})
	require.NoError(t, err)
	return trace
}

func check(t *testing.T, src labels.Source) *eventtest.Checker {
	t.Helper()
	c := eventtest.Keep(t, src)
	for _, s := range c.Spans {
		require.GreaterOrEqual(t, s.Start, int64(0))
	}
	return c
}

// summary lists each node as "PATH COUNT WALL/SELF [cpu CPU]" in microseconds,
// and then each note as "! COUNT TEXT: NAME".
func summary(t *testing.T, src labels.Source) []string {
	t.Helper()
	check(t, src)
	folded, err := tree.Of(src)
	require.NoError(t, err)
	var lines []string
	for n := range folded.All() {
		line := fmt.Sprintf("%s %d %v/%v", strings.Join(n.Path(), "/"), n.Count, float64(n.Wall)/1e3, float64(n.Self)/1e3)
		if n.HasCPU() {
			line += fmt.Sprint(" cpu ", float64(n.CPU)/1e3)
		}
		lines = append(lines, line)
	}
	for _, n := range folded.Notes() {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("! %d %s: %s", n.Count, n.Text, n.Name), ": "))
	}
	return lines
}

const (
	overlapped = "spans overlapped another on their thread, and count beside it"
	rounded    = "spans overlapped another by no more than rounding, and nest as usual"
	noBracket  = "! 0 the JSON has no closing bracket, so the trace may be incomplete"
	oneSpan    = `{"ph":"X","name":"a","ts":1,"dur":2}`
)

var awkward = []struct {
	name, text string
	want       []string
}{
	{"children first", events("X lex 0 2", "X parse 0 5", "X fold 8 2", "X unit 0 10"),
		[]string{"unit 1 10/3", "unit/parse 1 5/3", "unit/parse/lex 1 2/2", "unit/fold 1 2/2"}},
	{"equal intervals keep the file's order", events("X a 0 5", "X b 0 5"),
		[]string{"a 1 5/0", "a/b 1 5/5"}},
	{"X is outside an equal pair", events("B a 0", "E a 5", "X b 0 5"),
		[]string{"b 1 5/0", "b/a 1 5/5"}},
	{"a short X is inside a pair", events("X b 0 2", "B a 0", "E a 5"),
		[]string{"a 1 5/3", "a/b 1 2/2"}},
	{"order nests empty pairs", events("B a 0", "B z 5", "B y 5", "E - 5", "E - 5", "E - 5", "B c 5", "E - 6"),
		[]string{"a 1 5/5", "a/z 1 0/0", "a/z/y 1 0/0", "c 1 1/1"}},
	{"empty X are siblings", events("X a 3 0", "X a 3 0"), []string{"a 2 0/0"}},
	{"unsorted pairs", events("E a 9", "B b 2", "B a 1", "E b 4"), []string{"a 1 8/6", "a/b 1 2/2"}},
	{"crossed pairs are not cut", events("B all 0", "B a 10", "B b 20", "E a 50", "E b 80", "E all 100"),
		[]string{"all 1 100/30", "all/a 1 40/40", "all/b 1 60/60", "! 1 " + overlapped + ": a"}},
	{"category picks the begin", events(`B a 0 "cat":"x"`, `B a 10 "cat":"y"`, `E a 30 "cat":"x"`, `E - 70 "cat":"y"`),
		[]string{"a 2 90/90", "! 1 " + overlapped + ": a"}},
	{"overlapping X", events("X copy 0 10", "X compute 5 10"),
		[]string{"copy 1 10/10", "compute 1 10/10", "! 1 " + overlapped + ": compute"}},
	{"spans that overlap keep their children", events("X all 0 500", "X a 10 100", "X a1 20 10", "X both 70 10",
		"X b 60 300", "X b1 200 100", "X b2 210 10", "i tick 25", "X c 400 10"),
		[]string{"all 1 500/140", "all/a 1 100/80", "all/a/a1 1 10/10", "all/a/both 1 10/10", "all/b 1 300/200",
			"all/b/b1 1 100/90", "all/b/b1/b2 1 10/10", "all/c 1 10/10", "! 1 " + overlapped + ": a"}},
	{"a child ends a nanosecond late", events("X a 0.1 100", "X b 10 90.101", "X c 20 50"),
		[]string{"a 1 100/9.9", "a/b 1 90.101/40.101", "a/b/c 1 50/50", "! 1 " + rounded}},
	{"a child begins a microsecond early", events("X a 1 100", "X b 0 50", "X c 0 20", "X d 60 10"),
		[]string{"a 1 100/41", "a/b 1 50/30", "a/b/c 1 20/20", "a/d 1 10/10", "! 1 " + rounded}},
	{"a span begins just before its sibling ends", events("X a 0 100", "X b 10 20.4", "X c 30 60", "X d 40 10"),
		[]string{"a 1 100/20", "a/b 1 20.4/20.4", "a/c 1 60/50", "a/c/d 1 10/10", "! 1 " + rounded}},
	{"milliseconds are rounded too", events("X a 0 9000", "X b 3000 7000"),
		[]string{"a 1 9000/3000", "a/b 1 7000/7000", "! 1 " + rounded}},
	{"a long child drifts", events("X a 1 5000000", "X b 601 4999448"),
		[]string{"a 1 5e+06/600", "a/b 1 4.999448e+06/4.999448e+06", "! 1 " + rounded}},
	{"slack does not add up", events("X a 0 100", "X b 2 100", "X c 4 100"),
		[]string{"a 1 100/2", "a/b 1 100/100", "c 1 100/100", "! 1 " + rounded, "! 1 " + overlapped + ": c"}},
	{"end without begin", events("E gone 1", "B a 2", "E other 3", "E a 4"),
		[]string{"a 1 2/2", "! 1 end events without a begin were left out: gone",
			"! 1 end events without a begin were left out: other"}},
	{"begin without end", events(`B a 0 "tts":5`, `X b 7 3 "tid":2`),
		[]string{"a 1 10/10", "b 1 3/3", "! 1 spans were still open: a"}},
	{"an unclosed span ends with its parent", events("B a 0", "B b 0", "E a 4", "B c 6", "E c 9"),
		[]string{"a 1 4/0", "a/b 1 4/4", "c 1 3/3", "! 1 spans were ended by force: b"}},
	{"an unclosed span ends with its X", events("X a 0 4", "B b 1", "X c 6 3"),
		[]string{"a 1 4/1", "a/b 1 3/3", "c 1 3/3", "! 1 spans were ended by force: b"}},
	{"cpu", events(`B a 0 99 "tts":100 "tdur":0`, `X b 1 2 "tdur":3`, `E a 9 "tts":107`),
		[]string{"a 1 9/7 cpu 7", "a/b 1 2/2 cpu 3"}},
	{"negative cpu", events(`B a 0 "tts":9`, `E a 9 "tts":7`),
		[]string{"a 1 9/9", "! 1 negative CPU times were taken as unknown: a"}},
	{"epoch nanoseconds", events("B a 1798857068980322.001", "E a 1798857068980322.120"), []string{"a 1 0.119/0.119"}},
	{"times as strings", events(`X a "1" "2.5"`), []string{"a 1 2.5/2.5"}},
	{"negative ts", events("X a -5 2"), []string{"a 1 2/2"}},
	{"unusable times", events("X a null 1", "X b 1", "X c 1 -1", "X d 1e30 1", "X e 1 NaN"),
		[]string{"! 1 events without a usable ts were left out: a", "! 1 X events without a usable dur were left out: b",
			"! 1 X events with a negative dur were left out: c", "! 1 events without a usable ts were left out: d",
			"! 1 X events without a usable dur were left out: e"}},
	{"ids are exact", events(`X a 0 9 "tid":18446744073709551616`, `X a 1 1 "tid":18446744073709551617`,
		`X a 0 9 "tid":7`, `X a 1 1 "tid":"7"`), []string{"a 4 20/20"}},
	{"a missing tid is the pid", events(`X a 0 9 "pid":7`, `X b 1 1 "pid":7 "tid":7.0`), []string{"a 1 9/8", "a/b 1 1/1"}},
	{"async ids nest apart", events(`b get 0 "id":1`, `b get 1 "id":2`, `b dns 2 "id":1`, `e dns 3 "id":1 "tid":9`,
		`e get 4 "id":2`, `e get 8 "id":1`, "X work 0 9"), []string{"get 2 11/10", "get/dns 1 1/1", "work 1 9/9"}},
	{"a global id crosses processes", events(`b a 0 "pid":1 "id2":{"global":"0x1"}`, `e a 4 "pid":2 "id2":{"global":"0x1"}`),
		[]string{"a 1 4/4"}},
	{"so does a plain id", events(`b a 0 "pid":1 "id":7`, `b b 1 "pid":2 "id":7`, `e b 2 "pid":2 "id":7`, `e a 4 "pid":2 "id":7`),
		[]string{"a 1 4/3", "a/b 1 1/1"}},
	{"a local id does not", events(`b a 0 "pid":1 "id2":{"local":7}`, `b b 1 "pid":2 "id2":{"local":7}`,
		`e b 2 "pid":2 "id2":{"local":7}`, `e a 4 "pid":1 "id2":{"local":7}`), []string{"a 1 4/4", "b 1 1/1"}},
	{"nor one that each process counts for itself", events(`b a 0 "pid":1 "id":0`, `b a 10 "pid":2 "id":0`,
		`e a 30 "pid":1 "id":0`, `e a 70 "pid":2 "id":0`), []string{"a 2 90/90"}},
	{"scopes keep ids apart", events(`b a 0 "id":1 "scope":"x"`, `b b 1 "id":1 "scope":"y"`, `e b 2 "id":1 "scope":"y"`,
		`e a 4 "id":1 "scope":"x"`), []string{"a 1 4/4", "b 1 1/1"}},
	{"one id nests across categories", events(`b a 0 "id":1 "cat":"x"`, `b b 10 "id":1 "cat":"y"`, `b c 20 "id":1 "cat":"z"`,
		`e b 40 "id":1 "cat":"y"`, `e c 60 "id":1 "cat":"z"`, `e a 100 "id":1 "cat":"x"`),
		[]string{"a 1 100/50", "a/b 1 30/30", "a/c 1 40/40", "! 1 " + overlapped + ": b"}},
	{"unless it merely recurs in them", events(`b a 0 "id":1 "cat":"x"`, `b a 10 "id":1 "cat":"y"`, `b b 20 "id":1 "cat":"y"`,
		`e b 25 "id":1 "cat":"y"`, `e a 30 "id":1 "cat":"x"`, `e a 70 "id":1 "cat":"y"`),
		[]string{"a 2 90/85", "a/b 1 5/5"}},
	{"an async span does not share a thread's row", events(`X a 5 40 "tdur":35`, `b a 0 "id":1`, `b b 1 "id":1`,
		`e b 2 "id":1`, `e a 50 "id":1`, "i b 7"),
		[]string{"a 1 40/40 cpu 35", "a (async) 1 50/49", "a (async)/b 1 1/1"}},
	{"clang totals", `[{"ph":"X","name":"Total A","ts":0,"dur":4,"tid":2,"args":{"count":1,"avg ms":0}},
		{"ph":"X","name":"Total cost","ts":0,"dur":4}]`,
		[]string{"Total cost 1 4/4", `! 1 clang's "Total" summaries were left out, since they repeat other spans' time`}},
	{"other phases", events("C heap 1", "s f 1", "f f 2"),
		[]string{"! 1 events of other kinds than spans and instants were left out: counter",
			"! 2 events of other kinds than spans and instants were left out: flow"}},
	{"names", events("X - 0 1", `X \u00e9\ud83d\ude00\ud800\"\\ 1 1`, `X a\nb 2 1`, "X \xff\x01 3 1"),
		[]string{"[No name] 1 1/1", "é😀\uFFFD\"\\ 1 1/1", "a\nb 1 1/1", "\uFFFD\x01 1 1/1"}},
	{"raw Windows paths", events(`X lib\nn\func.py 0 1`, `X lib\nn\utils.py 1 1`, `X \\host\share\r\u00e9 2 1`, `X c:\\new 3 1`),
		[]string{`lib\nn\func.py 1 1/1`, `lib\nn\utils.py 1 1/1`, `\\host\share\ré 1 1/1`, `c:\new 1 1/1`,
			"! 0 names have backslashes that are not escaped, which were kept as they are"}},
	{"one event", oneSpan, []string{"a 1 2/2"}},
	{"an event to a line", `{"version":1}` + "\r\n" + oneSpan + "\n\n" + oneSpan + ",\n" + `{"ph":"X","na`,
		[]string{"a 1 2/0", "a/a 1 2/2", "! 1 events were cut short and left out",
			`! 1 array elements without a "ph" field were left out`}},
	{"no closing bracket", "[" + oneSpan, []string{"a 1 2/2", noBracket}},
	{"cut event", "[" + oneSpan + `,{"ph":"X","name":"b","ts":1,"dur":1`,
		[]string{"a 1 2/2", "! 1 events were cut short and left out", noBracket}},
	{"stray commas", "[," + oneSpan + ",,{},]", []string{"a 1 2/2", "! 3 stray commas were skipped"}},
	{"strangers", "[7," + oneSpan + `,{"a":1}]`, []string{"a 1 2/2", `! 2 array elements without a "ph" field were left out`}},
	{"object", `{"other":{"traceEvents":"]}\""} , "displayTimeUnit" : "ns","traceEvents":[` + oneSpan + `],"samples":[{}]}`,
		[]string{"a 1 2/2", "! 0 a section that holds no trace events was left out: samples"}},
	{"no events", `{"traceEvents":[]}`, nil},
}

func TestAwkwardInputs(t *testing.T) {
	for _, test := range awkward {
		t.Run(test.name, func(t *testing.T) {
			whole := read(t, test.text)
			assert.Equal(t, test.want, summary(t, whole))

			// Every token straddles windows.
			slow := iotest.OneByteReader(strings.NewReader(test.text))
			bytewise, err := chrometrace.Read(slow, chrometrace.Options{SkipAttrs: true})
			require.NoError(t, err)
			assert.Equal(t, test.want, summary(t, bytewise))
			assert.Equal(t, whole.Info().ID, bytewise.Info().ID)
		})
	}
}

func TestNotesNameAFewLabels(t *testing.T) {
	notes := summary(t, read(t, events("E a 1", "E b 1", "E c 1", "E d 1", "E e 1", "E f 1", "E g 1", "E a 1")))
	require.Len(t, notes, 6)
	assert.Equal(t, "! 2 end events without a begin were left out: a", notes[0])
	assert.Equal(t, "! 2 end events without a begin were left out", notes[5])
}

func TestEncodings(t *testing.T) {
	text := "\r\n" + strings.ReplaceAll(events("X é 0 2", "X b 1 1"), "\n", "\r\n")
	little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	big, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, saved := range []string{text, "\uFEFF" + text, little, big} {
		assert.True(t, chrometrace.Is([]byte(saved[:16])))
		assert.Equal(t, []string{"é 1 2/1", "é/b 1 1/1"}, summary(t, read(t, saved)))
	}
}

func TestRefusals(t *testing.T) {
	deep := "[" + strings.Repeat(`{"ph":"B","name":"a","ts":1},`, 50_001) + `{"ph":"X","ts":2,"dur":0}`
	for want, text := range map[string]string{
		`no array of events at the top or under "traceEvents"`: `{"name":"package","traceEvents":3}`,
		`have no "ph" field`:                            `[1,{"a":2}]`,
		`cut short before any "traceEvents"`:            `{"otherData":{"a`,
		`line 2, byte 8: bad JSON: found ";"`:           "[\n{\"ph\";1}]",
		"more text follows":                             "[" + oneSpan + "][]",
		"the JSON is nested more than 10000 deep":       `[{"ph":"X","args":` + strings.Repeat("[", 1e6),
		`spans are nested more than 50000 deep, at "a"`: deep,
	} {
		_, err := chrometrace.Read(strings.NewReader(text), chrometrace.Options{})
		assert.ErrorContains(t, err, want)
	}
	failing := io.MultiReader(strings.NewReader("["+oneSpan), iotest.ErrReader(assert.AnError))
	_, err := chrometrace.Read(failing, chrometrace.Options{})
	assert.ErrorIs(t, err, assert.AnError, "a failed read is no cut file")
}

func TestOtherJSONIsNoTrace(t *testing.T) {
	for text, other := range map[string]bool{
		`{"name":"package"}`: true, `[{"file":"a.c"}]`: true, "[section]\nkey=1": true, "{ // comment\n}": true,
		strings.Repeat(`{"level":"info"}`+"\n", 2000): true, `{"level":"info"}{"le`: true,
		`{"otherData":{"a`: false, `[{"ph":"X";}]`: false, `{"traceEvents":[{;`: false,
	} {
		_, err := chrometrace.Read(strings.NewReader(text), chrometrace.Options{})
		require.Error(t, err)
		assert.Equal(t, other, errors.Is(err, chrometrace.ErrNoTrace), "%.40s: %v", text, err)
	}
}

// An endless reader makes up events for as long as it is read.
type endless struct {
	event func(i int) string
	count int
	rest  string
}

func (e *endless) Read(p []byte) (int, error) {
	if e.rest == "" {
		e.rest = e.event(e.count) + "\n"
		e.count++
	}
	n := copy(p, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

func TestDepthIsRefusedAsItIsPassed(t *testing.T) {
	const x = `{"ph":"X","ts":%d,"dur":%d}`
	for name, event := range map[string]func(int) string{
		"B":             func(i int) string { return fmt.Sprintf(`{"ph":"B","ts":%d}`, i) },
		"b":             func(i int) string { return fmt.Sprintf(`{"ph":"b","id":1,"ts":%d}`, i) },
		"equal X":       func(int) string { return fmt.Sprintf(x, 1, 1) },
		"outer X first": func(i int) string { return fmt.Sprintf(x, i, 1<<30-2*i) },
		"inner X first": func(i int) string { return fmt.Sprintf(x, -i, 2*i) },
	} {
		text := &endless{event: event}
		_, err := chrometrace.Read(io.LimitReader(text, 1<<24), chrometrace.Options{})
		require.ErrorContains(t, err, "nested more than 50000 deep", name)
		assert.Less(t, text.count, 70_000, name)
	}
}

// Where an exception skips an E, the span ends with the one around it.
func TestBeginsWithoutEndsAreNoDepth(t *testing.T) {
	var list []string
	for i := range 60_000 {
		list = append(list, fmt.Sprint("B try ", 3*i), fmt.Sprint("B throw ", 3*i+1), fmt.Sprint("E try ", 3*i+2))
	}
	folded, err := tree.Of(read(t, events(list...)))
	require.NoError(t, err)
	assert.EqualValues(t, 60_000, folded.Find("try", "throw").Count)
}

func TestEveryCutGivesWholeEvents(t *testing.T) {
	text := `{"traceEvents":` + events(`X a 0 10 "args":{"s":"]}\\"}`, "X b 1 25", `X c 40 25 "tdur":11`) + "}"
	for size := len(`{"traceEvents":[`); size <= len(text); size++ {
		want := strings.Count(text[:size], `"}}`) + strings.Count(text[:size], "25}") + strings.Count(text[:size], "11}")
		assert.Len(t, check(t, read(t, text[:size])).Spans, want, text[:size])
	}
}

func TestAttributes(t *testing.T) {
	text := events(`B a 0 "cat":"gc" "args":{"n":1,"f":0.5,"s":"x\ny","ok":true,"nil":null,`+
		`"o":{"p":{"q":-2}},"l":[1,"]"],"id":18446744073709551615}`,
		`E a 1 "args":{"freed":3}`, `X big 2 1 "args":{"n":1,"s":"`+strings.Repeat("x", 3<<20)+`"}`)
	spans := check(t, read(t, text)).Spans
	want, _ := labels.Attrs{}.Append(labels.Int("n", 1), labels.Float("f", 0.5), labels.String("s", "x\ny"),
		labels.Bool("ok", true), labels.Int("o.p.q", -2), labels.String("l", `[1,"]"]`),
		labels.String("id", "18446744073709551615"), labels.Int("freed", 3), labels.String("cat", "gc"))
	assert.Equal(t, want, spans[0].Attrs)
	assert.Zero(t, spans[0].Flags)
	_, kept := spans[1].Attrs.Get("n")
	assert.True(t, kept)
	assert.Equal(t, labels.Clipped, spans[1].Flags)

	bare, err := chrometrace.Read(strings.NewReader(text), chrometrace.Options{SkipAttrs: true})
	require.NoError(t, err)
	assert.Empty(t, check(t, bare).Spans[0].Attrs)
}

func TestTracksMarksAndInfo(t *testing.T) {
	trace := read(t, events(`X a 1700000000000010 5 "pid":4 "tid":6`, `i ready 1700000000000012 "pid":4 "tid":6`,
		`X b 1700000000000011 1 "pid":4 "tid":7`, `b c 1700000000000011 "pid":4 "cat":"net"`,
		`M thread_name 0 "pid":4 "tid":6 "args":{"name":"main"}`, `M process_name 0 "pid":4 "args":{"name":"vm"}`))
	c, info := check(t, trace), trace.Info()
	assert.Equal(t, labels.Track{ID: 1, Name: "main", Thread: 6}, *c.Spans[0].Track)
	assert.Equal(t, "thread 7", c.Spans[1].Track.Name)
	assert.Equal(t, "net (async)", c.Spans[2].Track.Name)
	marks, _ := eventtest.Of[*labels.Mark](c)
	assert.Equal(t, []labels.Event{eventtest.Mark(c.Spans[0].Track, c.Spans[0].ID, "ready", 2000)}, marks)
	assert.Equal(t, time.UnixMicro(1700000000000010), info.Start)
	assert.Equal(t, "vm", info.Program)
	assert.Equal(t, 4, info.PID)
	assert.Equal(t, c.Spans, check(t, trace).Spans, "a second replay")

	uptime := read(t, events(`X a 500 1 "pid":1`, `X a 500 1 "pid":2`))
	assert.Zero(t, uptime.Info().Start)
	assert.NotEqual(t, info.ID, uptime.Info().ID)
	assert.Equal(t, "process 2: thread 2", check(t, uptime).Spans[1].Track.Name)

	clang := read(t, `{"traceEvents":`+events("X a 7 1")+`,"beginningOfTime":1700000000000000}`)
	assert.Equal(t, time.UnixMicro(1700000000000007), clang.Info().Start)
}
