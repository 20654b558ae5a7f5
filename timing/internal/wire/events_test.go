package wire

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
)

func randomEvent(r *rand.Rand, kind EventKind) Event {
	e := Event{Kind: kind}
	number := func() uint64 { return r.Uint64() >> r.IntN(64) }
	for _, f := range eventTable[kind].fields {
		if f.form == textForm {
			e.Texts = append(e.Texts, []byte(strings.Repeat("x", 1+r.IntN(200))))
			continue
		}
		e.Numbers = append(e.Numbers, number())
		for range f.form.following(e.Numbers[len(e.Numbers)-1]) {
			e.Numbers = append(e.Numbers, number())
		}
	}
	return e
}

func TestEveryKindReadsBackAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for kind, row := range eventTable {
		for i := 0; row.name != "" && i < 100; i++ {
			want, got := randomEvent(random, EventKind(kind)), Event{}
			r := reader{b: want.Append(nil, 300)}
			require.EqualValues(t, 600, r.uint())
			require.True(t, got.decode(r.uint(), &r))
			require.Equal(t, want, got)
			require.Equal(t, reader{b: r.b[:0]}, r)
		}
	}
}

func TestBodiesGiveTheBytesOfTheirEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	number := func(bits int) uint64 { return random.Uint64() >> (64 - 1 - random.IntN(bits)) }
	for range 10_000 {
		gap, path, a, b := number(20), number(20), number(63), number(20)
		same := func(body Body, want []byte) {
			word, size := body.After(gap)
			require.Equal(t, append(want, make([]byte, 8-size)...), binary.LittleEndian.AppendUint64(nil, word))
		}
		begin, end := Event{Kind: Begin, Numbers: []uint64{path}}, Event{Kind: End}
		same(BeginBody(labels.PathID(path)), begin.Append(nil, gap))
		same(EndBody, end.Append(nil, gap))
		same(BeginBody(labels.PathID(path)).AfterEnd(), begin.Append(end.Append(nil, gap), 0))
		added := Event{Kind: Added, Numbers: []uint64{a, b}}
		body := Added.Body().Then(a).Then(b)
		require.Equal(t, len(added.Append(nil, 0)) <= 1+maxBody, body.Fits())
		if body.Fits() {
			same(body, added.Append(nil, gap))
		}
	}
}

// A later release may add kinds of event and of record, fields to those that have a
// length, and metrics.
func TestWhatALaterReleaseAddsIsSkipped(t *testing.T) {
	paths := labels.NewPaths()
	path := paths.Child(labels.Root, "span")
	table := NewTable(Version)
	unknown := []byte{99, 3, 1, 2, 3}
	metric := appendRecord(nil, tableMetric, func(b []byte) []byte { return AppendText(append(b, 2), "joules") })
	metric = appendRecord(metric, tableMetric, func(b []byte) []byte { return AppendText(append(b, 40), "cycles") })
	require.True(t, table.Decode(AppendPath(append(metric, unknown...), paths, path)))

	preamble := (&Preamble{NextID: 1}).Append(nil)
	preamble[0] += 2
	chunk := (&Event{Kind: Begin, Numbers: []uint64{uint64(path)}}).Append(append(preamble, 7, 7), 0)
	chunk = append(append(chunk, 10<<1, escape), unknown...)
	chunk = append(chunk, 0, escape, byte(SpanCPU), 3, 4, 7, 7)
	chunk = (&Event{Kind: EndWith, Numbers: []uint64{0, 1, 1<<2 | 1<<40, 11, 22}}).Append(chunk, 5)

	var ended []labels.Span
	sink, d := events.OnEnd(func(s *labels.Span) { ended = append(ended, s.Clone()) }), table.Decoder()
	require.True(t, d.Decode(KindRecords, unknown, false, sink))
	require.True(t, d.Decode(KindEvents, chunk, false, sink))
	require.Len(t, ended, 1)
	s := ended[0]
	require.Equal(t, [...]int64{15, 4, 22}, [...]int64{s.Wall, s.CPU, s.Values.Total[labels.Cycles]})
	require.Equal(t, labels.Metrics(1<<labels.Cycles), s.Values.Known)
	require.EqualValues(t, 4, d.Skipped)
}

func TestACoarseClockTimesOnlyLongSpans(t *testing.T) {
	paths := labels.NewPaths()
	begin := Event{Kind: Begin, Numbers: []uint64{uint64(paths.Child(labels.Root, "span"))}}
	chunk := (&Preamble{TrackHeader: TrackHeader{HasCPU: true, CoarseCPU: true}, NextID: 1}).Append(nil)
	for _, wall := range []uint64{uint64(MinCoarseSpan) - 1, uint64(MinCoarseSpan)} {
		chunk = (&Event{Kind: End}).Append(AppendNumbers(begin.Append(chunk, 0), OffCPU, 1000), wall)
	}
	var cpu []int64
	NewDecoder(paths).Decode(KindEvents, chunk, false, events.OnEnd(func(s *labels.Span) { cpu = append(cpu, s.CPU) }))
	require.Equal(t, []int64{labels.Unknown, int64(MinCoarseSpan) - 1000}, cpu)
}

func TestTheManualHasTheTableOfEvents(t *testing.T) {
	forms := [...]string{intForm: " (int)", textForm: " (text)", linkForm: " (link)", metricsForm: " (metrics)"}
	var table strings.Builder
	table.WriteString("| kind | event | fields | meaning |\n|---|---|---|---|\n")
	for kind, row := range eventTable {
		var fields []string
		for _, f := range row.fields {
			fields = append(fields, f.name+forms[f.form])
		}
		if row.name != "" {
			fmt.Fprintf(&table, "| %d | %s | %s | %s |\n", kind, row.name, strings.Join(fields, ", "), row.meaning)
		}
	}
	manual, err := os.ReadFile("../../../docs/format.md")
	require.NoError(t, err)
	if !strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), table.String()+"\n") {
		t.Errorf("docs/format.md should have this table:\n%s", &table)
	}
}
