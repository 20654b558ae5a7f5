//go:build unix

package html

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
)

// shownFigures holds all that the views of a page would draw, whatever is in view.
type shownFigures struct {
	Nodes []struct {
		Name       string
		Row, Panel map[string]string // by the key of the column, and by title
		Frame      map[string]string // captions, by what the frames are sized by
		Width      map[string]float64
	}
	Labels map[string]map[string]string
}

const readFigures = `(async () => {
	const {trace, panel, tabs} = views;
	const [table, flame] = ['tree', 'flame'].map((key) => tabs.find((tab) => tab.key === key).view);
	const text = (cell) => cell.textContent ?? cell;
	const pairs = (parts, selector) => Object.fromEntries([...el('div', '', ...parts).querySelectorAll(selector)]
		.map((dt) => [dt.textContent, dt.nextSibling.textContent]));
	const nodes = trace.parent.map((_, n) => ({
		name: trace.name(n), frame: {}, width: {}, panel: pairs(panel.sums(n), '.sums dt'),
		row: Object.fromEntries(table.grid.columns.slice(1).map(({key, cell}) => [key, text(cell(n))])),
	}));
	for (const by of flame.measures) {
		state.set('by', by.key);
		nodes.forEach((node, n) => {
			node.frame[by.key] = flame.caption(n);
			node.width[by.key] = flame.weights(by).of(n);
		});
	}
	state.delete('by');
	const labels = await Promise.all([...new Set(trace.nameOf)].slice(0, %d).map(async (name) => {
		const parts = panel.describe(await trace.backend.label(name), trace.names[name]);
		const count = el('div', '', ...parts.slice(-5)).querySelector('h3 span').textContent.split(' ')[0];
		return [trace.names[name], {count, ...pairs(parts, '.spread dt')}];
	}));
	return {nodes, labels: Object.fromEntries(labels)};
})()`

// A printedRow is one of the command's JSON.
type printedRow map[string]any

func (c command) rows(t *testing.T, name string, args []string) (rows []printedRow) {
	lines := c.lines(t, append([]string{name, "--format", "json"}, args...)...)
	require.NoError(t, json.Unmarshal([]byte(strings.Join(lines, "\n")), &rows))
	return rows
}

func (r printedRow) text(column string, unit labels.Unit) string {
	v, known := r[column].(float64)
	if !known {
		return "-"
	}
	return report.Amount(unit, report.Rounded(v))
}

// asPrinted undoes the page's typography. A column that it leaves out is unknown.
func asPrinted(text string) string {
	if text == "" {
		return "-"
	}
	return strings.NewReplacer("–", "-", "≥", ">=", "→", "->", ",", "").Replace(text)
}

var (
	dumpedTimes = regexp.MustCompile(` (-|[>=~]*[\d.]+[mu]?s)/(-|[>=]*[\d.]+[mu]?s)( \[[^][]*\])?( x\d+)?$`)
	figureMarks = strings.NewReplacer(">=", "", "~", "")
)

// assertAgrees compares a page with what tree and top print for the same flags and files.
func assertAgrees(t *testing.T, c command, b tab, mostLabels int, args ...string) {
	// top has no reshaped labels, and neither has the panel.
	plain := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return arg == "--invert" || arg == "--by-track" || arg == "--fold-recursion" || slices.Contains(args, "--invert") && strings.HasPrefix(arg, "--focus")
	})
	dump, rows, top := c.lines(t, append([]string{"tree"}, args...)...), c.rows(t, "tree", args), c.rows(t, "top", plain)
	page := eval[shownFigures](b, readFigures, mostLabels)
	require.Len(t, page.Nodes, len(rows))
	for i, n := range page.Nodes {
		row, times := rows[i], dumpedTimes.FindStringSubmatch(dump[i])
		require.NotNil(t, times, dump[i])
		require.Equal(t, strings.Trim(strings.TrimSuffix(dump[i], times[0]), ` "`), strings.Trim(n.Name, ` "`))
		same := func(want string, titles ...string) {
			for _, got := range titles {
				require.Equal(t, want, asPrinted(got), "%s of %s in %v", titles, row["path"], n)
			}
		}
		frame := func(by string) string { return strings.Split(n.Frame[by], ", ")[0] }
		unmarked := func(text string) string { return figureMarks.Replace(asPrinted(text)) }
		same(times[2], n.Row["wall"], n.Panel["wall"], frame("wall"))
		same(times[1], n.Row["cpu"], n.Panel["cpu"], frame("cpu"))
		same(row.text("count", labels.Count), n.Row["count"], n.Panel["count"])
		same(row.text("self_wall_ns", labels.Nanoseconds), unmarked(n.Row["self"]), unmarked(n.Panel["self wall"]))
		same(row.text("avg_wall_ns", labels.Nanoseconds), n.Row["avg"])
		same(row.text("max_wall_ns", labels.Nanoseconds), n.Row["max"])
		orRunning := func(prefix string) string {
			if row[prefix+"cpu_ns"] == nil {
				return prefix + "running_ns"
			}
			return prefix + "cpu_ns"
		}
		same(row.text(orRunning("self_"), labels.Nanoseconds), unmarked(n.Row["selfcpu"]), unmarked(n.Panel["self cpu"]))
		if cpu, known := row[orRunning("")].(float64); known {
			wall := row["wall_ns"].(float64)
			row["waiting"] = max(wall-cpu, 0)
			if n.Width["wall"] == wall { // nothing overlaps under it
				require.Equal(t, row["waiting"], n.Width["waiting"], row["path"])
			}
		}
		same(row.text("waiting", labels.Nanoseconds), unmarked(n.Row["waiting"]), unmarked(n.Panel["waiting"]), unmarked(frame("waiting")))
		for m := range (^labels.Clocks.Metrics()).All() {
			// A table has no place for a part of a sum, which the page shows as a lower bound.
			if total, known := row[m.Column()].(float64); known && total > 0 {
				same(row.text(m.Column(), m.Unit()), unmarked(n.Panel[strings.ReplaceAll(m.String(), "_", " ")]))
				if m.Group() != labels.Reasons {
					same(row.text(m.Column(), m.Unit()), unmarked(n.Row[m.String()]))
				}
				if m.Group() == labels.Counters {
					same(row.text(m.Column(), m.Unit()), unmarked(frame(m.String())))
					same(row.text("self_"+m.Column(), m.Unit()), unmarked(n.Row["self_"+m.String()]))
				}
			} else if got := n.Row[m.String()]; !known && !strings.HasPrefix(got, "≥") {
				same("-", got)
			}
		}
	}
	metric, _ := labels.MetricNamed(eval[string](b, "views.trace.overview.metric"))
	compared := 0
	for _, row := range top {
		if got, ok := page.Labels[shown(row["name"].(string))]; ok {
			compared++
			require.Equal(t, row.text("count", labels.Count), asPrinted(got["count"]), row["name"])
			for _, statistic := range report.Statistics {
				require.Equal(t, row.text(statistic+"_"+metric.Column(), metric.Unit()), asPrinted(got[statistic]), "%s of %s", statistic, row["name"])
			}
		}
	}
	require.Equal(t, len(rows) > 0, compared > 0)
}

// assertSlowest compares the panel of a label with what slowest prints.
func assertSlowest(t *testing.T, c command, b tab, name string, args ...string) {
	heading, line := regexp.MustCompile(`^#\d+ .* at (\S+)`), regexp.MustCompile(`^\S+ (\S+)/(\S+)(?: \[(.*)\])?`)
	var want []string
	lines := c.lines(t, append([]string{"slowest", "-n", "10", "--depth", "1", name}, args...)...)
	for i, text := range lines {
		if at := heading.FindStringSubmatch(text); at != nil {
			parts := line.FindStringSubmatch(lines[i+1])
			want = append(want, asPrinted(strings.Join([]string{parts[2], parts[1], at[1], parts[3]}, "|")))
		}
	}
	b.choose(name)
	got := eval[[]string](b, `[...document.querySelectorAll('.slowest button')].map((e) => [0, 1, 2].map((i) => e.children[i].textContent)
		.concat((e.querySelector('small')?.textContent ?? '').replace(/cut by the time window(, )?|(, )?in \S+$/g, '')).join('|'))`)
	for i := range got {
		got[i] = asPrinted(got[i])
	}
	require.NotEmpty(t, want)
	assert.Equal(t, want, got)
}

// interpreter has a little of all that a page shows: recursion, allocations, attributes that come late,
// the scheduler's split, spans that overlap, an open one, and some that were only counted.
func interpreter(seed uint64) script {
	return newScript(func(p *player) {
		random := rand.New(rand.NewPCG(seed, 1))
		var allocs int64
		var call func(name string, depth int)
		call = func(name string, depth int) {
			before := allocs
			p.span(name, func() {
				p.run(random.Int64N(3 * ms))
				p.now += random.Int64N(ms)
				allocs += random.Int64N(40)
				for range depth {
					call([]string{"call", "sieve", "sort"}[random.IntN(3)], depth-1)
				}
				p.stack.Measure(labels.Allocs, allocs-before)
				p.stack.Measure(labels.AllocBytes, 250*(allocs-before))
			}, labels.Int("kind", random.IntN(2)))
		}
		for range 2 {
			call("run", 4)
		}
		p.Event(events.Totals(p.paths.Child(p.paths.Child(labels.Root, "run"), "sort"), new(events.Untimed(1000))))
		var split labels.Values
		split.Set(labels.Running, ms, ms)
		split.Set(labels.Blocked, 4*ms, 4*ms)
		split.Set(labels.BlockedMutex, 4*ms, 4*ms)
		pool := &labels.Track{ID: 1 << 20, Name: "pool", Loose: true}
		for i := range int64(3) {
			p.loose(pool, "request", i*ms, 5*ms, &split)
		}
		p.track("worker")
		p.Begin(p.stack.Push(1<<21, p.paths.Child(labels.Root, "hung"), 0))
		hung := p.stack.Pop(p.now, 2*ms)
		hung.Flags = labels.Open
		p.End(hung)
	})
}

func testFilters(browser context.Context, t *testing.T, c command) {
	trace := save(t, filepath.Join(t.TempDir(), "trace.bin"), interpreter(1))
	for flags, slowest := range map[string]string{
		"": "sort", "--ignore=sieve": "run", "--focus=sort": "call", "--from=30ms --to=150ms": "run", "--depth=2": "",
		"--min-share=3%": "", "--split=call=kind": "", "--by-track": "", "--fold-recursion": "", "--invert": "",
		"--metric=alloc_bytes": "call", "--metric=cpu --min-share=2% --ignore=sort": "", "--invert --focus=sieve --ignore=sort": "",
	} {
		t.Run(flags, func(t *testing.T) {
			// A quick run has those that also check the slowest spans, or combine filters.
			if slowest == "" && !strings.Contains(flags, " ") && os.Getenv("TIMINGVIEW_CI") != "1" {
				t.Skip("set TIMINGVIEW_CI")
			}
			args := append(strings.Fields(flags), trace)
			address, _ := c.web(t, args...)
			b := openTab(browser, t, address)
			assertAgrees(t, c, b, 100, args...)
			if slowest != "" {
				assertSlowest(t, c, b, slowest, args...)
			}
			if strings.HasPrefix(flags, "--from") {
				assert.Contains(t, b.texts(".rows .tag"), "cut")
				assert.Equal(t, []string{"cut by the time window", "cut by the time window"}, b.texts(".slowest small"))
			}
		})
	}
}

// testCorpus shows other tools' traces one after another, as one file that changes.
func testCorpus(browser context.Context, t *testing.T, c command) {
	const corpus = "../../../shared/corpus"
	if os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("set TIMINGVIEW_CI")
	}
	manifest, err := os.Open(filepath.Join(corpus, "manifest.csv"))
	require.NoError(t, err)
	defer manifest.Close()
	entries, err := csv.NewReader(manifest).ReadAll()
	require.NoError(t, err)
	link := save(t, filepath.Join(t.TempDir(), "trace"), compiler(ms))
	address, _ := c.web(t, link)
	b := openTab(browser, t, address)
	for _, entry := range entries[1:] {
		t.Run(entry[0], func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join(corpus, entry[0]))
			require.NoError(t, err)
			require.NoError(t, os.Remove(link))
			require.NoError(t, os.Symlink(path, link))
			b := tab{t, b.ctx, b.close}
			b.press("r")
			assertAgrees(t, c, b, 20, link)
		})
	}
}

func testRuns(browser context.Context, t *testing.T, c command) {
	dir := t.TempDir()
	older, newer := filepath.Join(dir, "old"), filepath.Join(dir, "new")
	for i := range uint64(3) {
		save(t, filepath.Join(older, fmt.Sprint(i, ".bin")), interpreter(i))
		save(t, filepath.Join(newer, fmt.Sprint(i, ".bin")), interpreter(10+i))
	}
	for _, flags := range [][]string{{"--ignore=sieve"}, {"--metric=allocs"}} {
		address, _ := c.web(t, append(flags, "--base", older, newer)...)
		b := openTab(browser, t, address)
		rows := eval[[]string](b, `((view) => view.changes.map((_, i) => view.grid.columns.slice(1)
			.map(({cell}) => cell(i).textContent ?? cell(i)).join('')))(views.tabs[0].view)`)
		printed := c.lines(t, append([]string{"diff", "--all", older, newer}, flags...)...)
		assert.Equal(t, asPrinted(printed[0]), asPrinted(b.texts(".overall")[0]))
		require.Len(t, rows, len(printed)-2)
		for i, row := range rows {
			figures := strings.Fields(printed[2+i])
			assert.Equal(t, strings.Join(figures[:len(figures)-1], ""), strings.ReplaceAll(asPrinted(row), " ", ""))
		}
		assertAgrees(t, c, b, 100, append(flags, newer)...)
		assertSlowest(t, c, b, "run", append(flags, newer)...)
		assert.Equal(t, []string{"Medians of the runsold → new", "Sums over 3 new runs"}, b.texts("aside h3")[:2])
		assert.Regexp(t, `, in [012]\.bin$`, b.texts(".slowest small")[0])
	}
}

func testWhy(browser context.Context, t *testing.T, c command) {
	trace := filepath.Join(t.TempDir(), "trace.bin")
	rec, err := timing.Create(trace, timing.WithScheduler())
	require.NoError(t, err)
	var lock sync.Mutex
	var voters sync.WaitGroup
	for range 4 {
		voters.Go(func() {
			_, span := timing.Start(timing.NewContext(t.Context(), rec), "vote")
			defer span.End()
			lock.Lock()
			defer lock.Unlock()
			time.Sleep(20 * time.Millisecond)
		})
	}
	voters.Wait()
	require.NoError(t, rec.Close())

	offline := filepath.Join(t.TempDir(), "page.html")
	c.lines(t, "export", "--format", "html", "-o", offline, trace)
	address, _ := c.web(t, trace)
	printed := c.lines(t, "why", "vote", trace)
	for _, address := range []string{address, "file://" + offline} {
		b := openTab(browser, t, address)
		assertAgrees(t, c, b, 100, trace)
		assertSlowest(t, c, b, "vote", trace)
		assert.Equal(t, printed[0], b.texts("p.why")[0])
		rows := eval[[]string](b, `[...document.querySelectorAll('.why li')].map((li) =>
			[...li.lastChild.children, li.firstChild].map((part) => part.textContent).join(' '))`)
		require.Len(t, rows, len(printed)-2)
		for i, row := range rows {
			assert.Equal(t, strings.Fields(printed[2+i]), strings.Fields(row))
		}
		assert.Contains(t, strings.Join(rows, "\n"), "at agree_test.go:")
	}
}
