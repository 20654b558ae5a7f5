package chrometrace_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/chrometrace"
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
	{"crossed pairs are not cut", events("B all 0", "B a 1", "B b 2", "E a 5", "E b 8", "E all 10"),
		[]string{"all 1 10/6", "all/a 1 4/4", "all/b 1 6/6", "! 1 " + overlapped + ": b"}},
	{"category picks the begin", events(`B a 0 "cat":"x"`, `B a 1 "cat":"y"`, `E a 3 "cat":"x"`, `E - 7 "cat":"y"`),
		[]string{"a 2 9/9", "! 1 " + overlapped + ": a"}},
	{"overlapping X", events("X copy 0 10", "X compute 5 10"),
		[]string{"copy 1 10/10", "compute 1 10/10", "! 1 " + overlapped + ": compute"}},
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
	{"clang totals", `[{"ph":"X","name":"Total A","ts":0,"dur":4,"tid":2,"args":{"count":1,"avg ms":0}},
		{"ph":"X","name":"Total cost","ts":0,"dur":4}]`,
		[]string{"Total cost 1 4/4", `! 1 clang's "Total" summaries were left out, since they repeat other spans' time`}},
	{"other phases", events("C heap 1", "s f 1", "f f 2"),
		[]string{"! 1 events of other kinds than spans and instants were left out: counter",
			"! 2 events of other kinds than spans and instants were left out: flow"}},
	{"names", events("X - 0 1", `X \u00e9\ud83d\ude00\ud800\"\\ 1 1`, `X C:\src 2 1`, "X \xff\x01 3 1"),
		[]string{"[No name] 1 1/1", "é😀\uFFFD\"\\ 1 1/1", `C:\src 1 1/1`, "\uFFFD\x01 1 1/1"}},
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
