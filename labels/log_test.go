package labels_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

// transcript is a sink that writes a line for each event.
type transcript []string

func (t *transcript) add(args ...any) { *t = append(*t, fmt.Sprintf("%v", args)) }

func (t *transcript) Begin(s *labels.Span) { t.add("begin", s.ID, s.Attrs) }
func (t *transcript) End(s *labels.Span)   { t.add("end", s.Wall, s.Values.Total[labels.Cycles]) }
func (t *transcript) Mark(m *labels.Mark)  { t.add("mark", m.Time) }
func (t *transcript) Gauge(g labels.Gauge) { t.add("gauge", g) }
func (t *transcript) Note(n labels.Note)   { t.add("note", n) }

func (t *transcript) Totals(path labels.PathID, s *labels.Stats) { t.add("totals", path, s.Count) }

func TestLogReplaysCopies(t *testing.T) {
	log := labels.NewLog(labels.Info{Program: "vm"})
	assert.Equal(t, "vm", log.Info().Program)
	assert.NotNil(t, log.Info().Paths)

	span := &labels.Span{ID: 1, Wall: 5, Attrs: pack(labels.Int("", 1)), Values: new(labels.Values)}
	span.Values.Set(labels.Cycles, 9, 9)
	mark, stats := &labels.Mark{Time: 3}, sum(span)
	log.Begin(span)
	log.Mark(mark)
	log.End(span)
	log.Gauge(labels.Gauge{Name: "heap", Time: 1, Value: 2})
	log.Totals(4, stats)
	log.Note(labels.Note{Text: "lost", Name: "x", Count: 2})

	clear(span.Attrs)
	*span.Values, *mark, *stats = labels.Values{}, labels.Mark{}, labels.Stats{}
	for range 2 {
		var got transcript
		require.NoError(t, log.Replay(&got))
		assert.Equal(t, transcript{
			"[begin 1 [1 0 2]]", "[mark 3]", "[end 5 9]", "[gauge {heap 1 2}]", "[totals 4 1]", "[note {lost x 2}]",
		}, got)
	}
}
