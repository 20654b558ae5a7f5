package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The corpus is other projects' files, so it is kept outside the repository.
const corpusDir = "../../../shared/corpus"

// corpusRows holds a CSV table: cells by column, and rows by their first cell.
type corpusRows map[string]map[string]string

func parseCorpusRows(t *testing.T, r io.Reader) corpusRows {
	t.Helper()
	records, err := csv.NewReader(r).ReadAll()
	require.NoError(t, err)
	rows := corpusRows{}
	for _, record := range records[1:] {
		rows[record[0]] = map[string]string{}
		for i, column := range records[0] {
			rows[record[0]][column] = record[i]
		}
	}
	return rows
}

func readCorpusRows(t *testing.T, name string) corpusRows {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(corpusDir, name))
	require.NoError(t, err)
	return parseCorpusRows(t, bytes.NewReader(data))
}

func corpusManifest(t *testing.T) corpusRows {
	t.Helper()
	if _, err := os.Stat(corpusDir); err != nil && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("no corpus:", err)
	}
	return readCorpusRows(t, "manifest.csv")
}

func corpusTop(t *testing.T, file string) (rows corpusRows, notes string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run([]string{"top", "--format", "csv", filepath.Join(corpusDir, file)}, nil, &stdout, &stderr)
	require.Zero(t, code, stderr.String())
	return parseCorpusRows(t, &stdout), stderr.String()
}

// corpusAsync lists the async spans of each file. The expected files leave them out.
var corpusAsync = map[string]corpusRows{
	"quirks/async-includes.json":   {"Source": {"count": "2", "wall_ns": "70000", "self_wall_ns": "70000"}},
	"real/clang19-containers.json": {"Source": {"count": "105"}},
	"public/catapult/nestable_async.json": {
		"REQUEST_BAR":                          {"count": "1", "wall_ns": "90000", "self_wall_ns": "30000"},
		"REQUEST_FOO":                          {"count": "1", "wall_ns": "90000", "self_wall_ns": "50000"},
		"URL_REQUEST_DELEGATE":                 {"count": "2", "wall_ns": "20000"},
		"URL_REQUEST_START_JOB":                {"count": "2", "wall_ns": "60000", "self_wall_ns": "40000"},
		"URL_REQUEST_INNER":                    {"count": "2", "wall_ns": "20000"},
		"URL_REQUEST_DELEGATE_UNMATCHED_BEGIN": {"count": "1", "wall_ns": "20000"},
	},
}

// corpusNotes gives the words that must report each irregularity in the manifest.
var corpusNotes = map[string]string{
	"bad-ts":             "without a usable ts",
	"be-outlasts-x":      "overlapped another|ended by force",
	"no-closing-bracket": "no closing bracket",
	"partial-overlap":    "overlapped another",
	"stray-comma":        "stray comma",
	"unclosed-b":         "still open|ended by force",
	"crossed-be":         "overlapped another|ended by force|still open",
	"unmatched-e":        "without a begin|overlapped another",
	"x-negative-dur":     "negative dur",
	"x-no-dur":           "without a usable dur",
}

func TestCorpus(t *testing.T) {
	for file, entry := range corpusManifest(t) {
		t.Run(file, func(t *testing.T) {
			got, notes := corpusTop(t, file)
			switch entry["match"] {
			case "exact", "except-self", "partial":
				checkChromeRows(t, entry, got)
			case "go":
				assertCorpusRows(t, readCorpusRows(t, entry["expected"]), got)
				assertCorpusRows(t, readCorpusRows(t, strings.Replace(entry["expected"], ".regions.", ".ranges.", 1)), got)
			case "none": // a region that is ended twice
				assertCorpusRows(t, corpusRows{"warmup": {"wall_ns": "1201856"}, "load": {"wall_ns": "2202880"}}, got)
				assert.Contains(t, notes, "load")
			default:
				t.Fatalf("unknown match %q", entry["match"])
			}
			for _, irregularity := range strings.Fields(entry["notes"]) {
				if kind, _, _ := strings.Cut(irregularity, "="); kind != "equal-interval" {
					require.Contains(t, corpusNotes, kind)
					assert.Regexp(t, corpusNotes[kind], notes)
				}
			}
		})
	}
}

func assertCorpusRows(t *testing.T, want, got corpusRows) {
	t.Helper()
	for name, row := range want {
		if assert.NotNil(t, got[name], "no row %q", name) {
			for column, value := range row {
				assert.Equal(t, value, got[name][column], "%s of %q", column, name)
			}
		}
	}
}

func checkChromeRows(t *testing.T, entry map[string]string, got corpusRows) {
	want := readCorpusRows(t, entry["expected"])
	maps.Copy(want, corpusAsync[entry["file"]])
	if strings.HasPrefix(entry["file"], "real/clang") {
		maps.DeleteFunc(want, func(name string, _ map[string]string) bool { return strings.HasPrefix(name, "Total ") })
	}
	if entry["match"] != "exact" {
		for name, unsure := range readCorpusRows(t, strings.Replace(entry["expected"], ".expected.", ".unsure.", 1)) {
			if unsure["columns"] == "self" {
				delete(want[name], "self_wall_ns")
			} else if want[name] != nil {
				want[name] = nil // the row must be there, whatever it holds
			}
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
	assertCorpusRows(t, want, got)
}

// These small files each show a trouble of a real tool's traces.
func TestCorpusTroubles(t *testing.T) {
	corpusManifest(t)
	self := func(ns string) map[string]string { return map[string]string{"count": "1", "self_wall_ns": ns} }
	for file, want := range map[string]corpusRows{
		"overshoot-1ns": {"train.py(8): <module>": self("100133"), "loop.py(40): step": self("9900272"), "aten::mm": self("80000000")},
		"overshoot-1us": {
			"task": self("100000"), "execute": self("10000"), "callFunction": self("41000"), "parse": self("400000"), "render": self("450000"),
		},
		"sibling-bleed": {
			"step": self("100000"), "launch": self("100400"), "forward": self("100000"), "conv": self("300000"), "relu": self("400000"),
		},
		"async-cats":        {"build": self("150000"), "link": self("150000"), "write": self("700000")},
		"sync-async-name":   {"Commit": {"count": "1", "wall_ns": "40000", "cpu_ns": "35000"}, "Commit (async)": self("50000")},
		"windows-path-name": {`torch\nn\modules\linear.py(113): forward`: self("50000")},
		"async-cross-pid":   {"rpc": self("300000"), "idle": self("5000000")},
	} {
		got, notes := corpusTop(t, "../faults/traces/"+file+".json")
		assert.Len(t, got, len(want), file)
		assertCorpusRows(t, want, got)
		assert.NotContains(t, notes, "still open", file)
	}
}

func TestCorpusClangTotalsAreReported(t *testing.T) {
	corpusManifest(t)
	_, notes := corpusTop(t, "real/clang14-containers.json")
	assert.Contains(t, notes, `"Total" summaries were left out`)
}

// go build gives every B its own E, so however they cross, the lengths of a
// name's spans add up to its E times less its B times.
func TestCorpusCrossedPairsAreNotCut(t *testing.T) {
	corpusManifest(t)
	const file = "real/gobuild-cold.json"
	data, err := os.ReadFile(filepath.Join(corpusDir, file))
	require.NoError(t, err)
	var events []struct {
		Name, Ph string
		Ts       json.Number
	}
	require.NoError(t, json.Unmarshal(data, &events))
	sums, counts := map[string]*big.Rat{}, map[string]int64{}
	for _, e := range events {
		ts, ok := new(big.Rat).SetString(e.Ts.String() + "e3")
		require.True(t, ok)
		if sums[e.Name] == nil {
			sums[e.Name] = new(big.Rat)
		}
		switch e.Ph {
		case "B":
			counts[e.Name]++
			sums[e.Name].Sub(sums[e.Name], ts)
		case "E":
			sums[e.Name].Add(sums[e.Name], ts)
		}
	}

	got, notes := corpusTop(t, file)
	assert.NotRegexp(t, "without a begin|by force|still open", notes)
	require.Len(t, got, len(counts))
	for name, count := range counts {
		assert.Equal(t, big.NewInt(count).String(), got[name]["count"], name)
		want, _ := sums[name].Float64()
		var mean float64
		require.NoError(t, json.Unmarshal([]byte(got[name]["avg_wall_ns"]), &mean))
		assert.InDelta(t, want/float64(count), mean, 1, name)
	}
}
