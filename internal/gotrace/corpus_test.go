package gotrace_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

func corpusFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "..", "shared", "corpus", name))
	if os.IsNotExist(err) && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("the trace corpus is not here")
	}
	require.NoError(t, err)
	return data
}

func TestCorpusTotals(t *testing.T) {
	got := map[string][]string{}
	for _, row := range fold(t, open(t, corpusFile(t, "real/go126-compile.trace"))).Flat() {
		running := row.Measure(labels.Running)
		for _, n := range []int64{row.Count, row.Wall, row.Self, running.Total.Int64()} {
			got[row.Name] = append(got[row.Name], strconv.FormatInt(n, 10))
		}
	}
	for _, table := range []string{"regions", "ranges"} {
		expected := corpusFile(t, "real/go126-compile."+table+".expected.csv")
		rows, err := csv.NewReader(strings.NewReader(string(expected))).ReadAll()
		require.NoError(t, err)
		for _, row := range rows[1:] {
			require.Contains(t, got, row[0])
			assert.Equal(t, row[1:], got[row[0]][:len(row)-1], row[0])
		}
	}
}

func TestCorpusRegionEndedTwice(t *testing.T) {
	tr := fold(t, open(t, corpusFile(t, "quirks/go126-region-ended-twice.trace")))
	assert.EqualValues(t, 1_201_856, tr.Total("warmup"))
	assert.EqualValues(t, 2_202_880, tr.Total("load"))
	assert.Equal(t, "load", tr.Notes()[0].Name)
}
