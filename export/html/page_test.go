package html

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/query"
)

// An opener shows a trace at a view, such as "#view=flame".
type opener func(src labels.Source, o Options, view string) tab

func TestServedPage(t *testing.T) {
	testPage(t, served, map[string]func(*testing.T, opener){
		"table": testTable, "search": testSearch, "flame": testFlame, "timeline": testTimeline,
		"diff": testDiff, "empty": testEmpty, "deep": testDeep, "tracks": testTracks,
		"open": testOpen, "requests": testRequests, "names": testLongNames, "phone": testPhone,
	})
}

// A file differs only in how it gets its data.
func TestWrittenPage(t *testing.T) {
	testPage(t, written, map[string]func(*testing.T, opener){
		"timeline": testTimeline, "hostile": testHostile, "empty": testEmpty, "requests": testRequests, "left out": testLeftOut,
	})
}

func testPage(t *testing.T, publish publisher, tests map[string]func(*testing.T, opener)) {
	t.Parallel()
	browser := startBrowser(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			test(t, func(src labels.Source, o Options, view string) tab {
				return openTab(browser, t, publish(t, src, o)+view)
			})
		})
	}
}

func testTable(t *testing.T, open opener) {
	b := open(compiler(10*ms), Options{}, "#theme=dark")
	assert.Equal(t, []string{"build", hostile, "load", "compile", "function", "parse", "request"}, b.names())
	assert.Equal(t, []string{"71.000ms", "40.000ms", "1000.000us", "20.000ms", "20.000ms", "10.000ms", "–"}, b.column(3))

	b.click(`[data-key="cpu"] button`)
	assert.Equal(t, []string{"build", hostile, "compile", "function", "parse", "load", "request"}, b.names())
	b.click(`[data-key="cpu"] button`)
	rising := []string{"build", "load", "parse", "compile", "function", hostile, "request"}
	assert.Equal(t, rising, b.names(), "an unknown time is last in either order")

	b.click(`.row[aria-level="2"][aria-expanded] .twisty`)
	folded := []string{"build", "load", "parse", "compile", hostile, "request"}
	assert.Equal(t, folded, b.names())
	b.press("t")
	assert.Regexp(t, `^#theme=light&sort=cpu&fold=\w+&sel=\w+$`, b.address())
	b.do(chromedp.Reload())
	assert.Equal(t, folded, b.names())
	assert.Equal(t, "rgb(255, 255, 255)", eval[string](b, `getComputedStyle(document.body).backgroundColor`))

	b.press(kb.ArrowRight, kb.ArrowDown)
	assert.Equal(t, rising, b.names())
	assert.Equal(t, []string{"function"}, b.texts("aside h2"))
	assert.Equal(t, []string{"index=3", "index=2", "index=1", "index=0"}, b.texts(".slowest code"))
	assert.NotEmpty(t, b.texts(".histogram i"))
	b.click(".slowest button")
	assert.Contains(t, b.address(), "&from=21000000&to=31000000&view=timeline")

	b.click("#theme")
	entries := eval[int](b, "history.length")
	b.press("0", "0", "0")
	assert.NotContains(t, b.address(), "from=", "keys work after a click on a button")
	assert.Equal(t, entries+1, eval[int](b, "history.length"))
	b.press("t")
	b.back()
	assert.Equal(t, "light", eval[string](b, "document.documentElement.dataset.theme"), "Back leaves the theme")
	b.press("1")

	b.press("-", "-")
	b.address()
	b.do(chromedp.Reload())
	assert.Equal(t, []string{"build", "request"}, b.names(), "a bookmark keeps the folds that hide the selection")
	assert.Equal(t, []string{"function"}, b.texts("aside h2"))
}

func testSearch(t *testing.T, open opener) {
	b := open(compiler(10*ms), Options{}, "#levels=0")
	assert.Equal(t, []string{"build", "request"}, b.names())
	b.search("FUNC")
	assert.Equal(t, []string{"build", "compile", "function"}, b.names())
	assert.Equal(t, []string{"1 path", "func"}, b.texts("#matches, mark"))
	b.press("1")
	assert.Equal(t, []string{"No label matches."}, b.texts(inView+".empty"))
	b.press(kb.Escape)
	assert.Len(t, b.names(), 7)

	b = open(deep(600), Options{}, "")
	b.search("level550")
	b.press(kb.Enter, kb.End)
	assert.Equal(t, "level550", b.names()[len(b.names())-1])
	b.press(kb.ArrowRight, kb.ArrowDown)
	assert.Equal(t, []string{"level551"}, b.texts("aside h2"), "a match can be unfolded")
	b.press(kb.Escape)
	assert.Contains(t, b.names(), "level551", "the selection stays in view")
}

func testFlame(t *testing.T, open opener) {
	const secondLevel = 60
	b := open(compiler(10*ms), Options{}, "#view=flame")
	assert.Equal(t, []string{hostile, "38.1%"}, b.hover(100, secondLevel)[:2])
	b.click(inView + ".group :nth-child(3)")
	assert.Equal(t, []string{"load", "100.0%"}, b.hover(100, secondLevel)[:2])
	assert.Equal(t, "Left out: 1 path for which this is unknown", b.status())
	assert.Equal(t, "≥29.000ms", eval[string](b, `views.current.view.caption(-1)`))
	b.do(chromedp.Evaluate[chromedp.Void](`location.hash = 'view=flame&by=cpu'`))
	b.choose("build")
	b.press(kb.ArrowDown, kb.ArrowRight, kb.Enter)
	assert.Equal(t, "compile", b.hover(100, secondLevel)[0])
	b.back()
	assert.Equal(t, hostile, b.hover(101, secondLevel)[0])
}

func testTimeline(t *testing.T, open opener) {
	const thirdRow = 80
	b := open(dense(20_000), Options{}, "#view=timeline")
	whole := b.status()
	b.press("wwwwwwwwwww")
	assert.NotEqual(t, whole, b.status())
	span := b.hover(700, thirdRow)
	require.Len(t, span, 4, "one span: its name, wall, cpu and start")
	assert.Regexp(t, `^op\d$`, span[0])

	x, y := b.point(inView+"canvas", 700, thirdRow)
	before := b.address()
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	assert.Equal(t, span[:1], b.texts("aside h2"))
	assert.NotContains(t, b.address(), before)
	assert.Equal(t, span[:3], b.hover(250, thirdRow)[:3], "the span fills the view")
	assert.Equal(t, span[:3], b.hover(800, thirdRow)[:3])
	zoomed := b.address()
	b.drag(600, 400, thirdRow)
	assert.NotEqual(t, zoomed, b.address())
	assert.Equal(t, span[:1], b.texts("aside h2"), "a drag is no click")
	b.press("0")
	assert.Equal(t, whole, b.status())
	b.drag(400, 600, 10)
	assert.NotEqual(t, whole, b.status(), "a drag along the ruler zooms")

	b = open(compiler(10*ms), Options{}, "#view=timeline&from=9999990&to=10000990")
	assert.Equal(t, []string{"parsed", "10.000000ms"}, b.hover(162, 40))
}

func testDiff(t *testing.T, open opener) {
	b := open(compiler(15*ms), Options{Diff: compare(t, compiler(10*ms), compiler(15*ms))}, "")
	assert.Equal(t, []string{"parse", "10.000ms", "15.000ms", "+5.000ms+50.0%", "+5.000ms+50.0%", "1", "more CPU"},
		b.texts(inView+".rows .row:first-child .name, "+inView+".rows .row:first-child > :not(:first-child)"))
	assert.Contains(t, b.texts(inView + ".tools")[0], "Too few runs")
	b.press(kb.ArrowDown)
	assert.Equal(t, []string{"parse"}, b.texts("aside h2"))
	b.press("2", kb.Home, "1")
	assert.Equal(t, []string{"build"}, b.texts(inView+`[aria-selected="true"] .name`))
	b.press(kb.Escape)
	assert.Empty(t, b.texts(inView+`[aria-selected="true"]`))
	b.click(inView + `[data-key="name"] button`)
	assert.Equal(t, []string{hostile, "build", "compile"}, b.names()[:3])

	gone := newScript(func(p *player) { p.span("build", func() { p.leaf("link", 2*ms) }) })
	b = open(compiler(15*ms), Options{Diff: compare(t, query.Concat(compiler(10*ms), gone), compiler(15*ms))}, "#q=link")
	assert.Equal(t, []string{"1 path"}, b.texts("#matches"))
	assert.Len(t, b.texts(inView+".head > *"), 8, "every column is there")
	assert.False(t, b.overflows(inView+".scroller"))
}

func testRequests(t *testing.T, open opener) {
	requests := make([]plan, 300)
	for i := range requests {
		start, wall := int64(i)*us, 10*ms+int64((i+20)%300)*us
		requests[i] = plan{"request", start, start + wall, []plan{{"save", start + ms, start + wall - us, nil}}}
	}
	b := open(overlapping(requests...), Options{}, "")
	assert.Empty(t, b.texts("#notes:not([hidden])"))
	b.click(".rows .row")
	b.click(".slowest button")
	const markedRow = 26 + 5 + 4*20 + 10
	assert.Equal(t, []string{"request", "10.299ms"}, b.hover(500, markedRow)[:2])
	assert.Equal(t, []string{"save", "9.298ms"}, b.hover(500, markedRow+20)[:2])
	assert.Equal(t, []string{"10.299ms"}, b.texts(".slowest [aria-current] b"))
	assert.Equal(t, []int{0xc2, 0x57, 0x0c}, eval[[]int](b, `[...views.current.view.canvas.pen.getImageData(500, %d, 1, 1).data.slice(0, 3)]`,
		markedRow-10), "its outline")
}

func testLongNames(t *testing.T, open opener) {
	b := open(newScript(func(p *player) {
		for i := range 2 {
			p.leaf(fmt.Sprint(strings.Repeat("a long prefix ", 6), "handler", i), ms)
		}
	}), Options{}, "")
	assert.Equal(t, []string{"handler0", "handler1"}, b.texts(".rows .name > :last-child"))
	assert.True(t, b.overflows(".shared"))
	assert.False(t, b.overflows(".rows .name > :last-child"))
	x, y := b.point(".grip", 4, 4)
	b.dragFrom(x, x+400, y)
	assert.False(t, b.overflows(".shared"))
}

func testPhone(t *testing.T, open opener) {
	b := open(compiler(10*ms), Options{}, "")
	b.do(chromedp.EmulateViewport(360, 740))
	b.choose("build")
	assert.False(t, b.overflows("html, aside, aside dd"))
	assert.Less(t, eval[int](b, `Math.max(...[...document.querySelectorAll('aside dd')].map((e) => e.offsetHeight))`), 24, "no figure is broken")
}

func testHostile(t *testing.T, open opener) {
	o := Options{Title: hostile, Base: hostile, Diff: compare(t, compiler(ms), compiler(10*ms))}
	b := open(compiler(10*ms), o, "")
	b.choose(hostile)
	assert.Contains(t, b.names(), hostile)
	assert.Equal(t, []string{hostile, hostile, hostile + "=" + hostile}, b.texts("h1, aside h2, .slowest code"))
	assert.Contains(t, b.texts("#notes li"), "2 events were damaged: "+hostile)
	b.press("2", "4")
	assert.Equal(t, hostile, b.hover(850, 80)[0])
	assert.Equal(t, hostile, b.hover(50, 130)[0])
	b.search("</script><img")
	assert.Empty(t, b.texts("img"))
	assert.Equal(t, hostile+" · timingview", eval[string](b, "document.title"))
}

func testEmpty(t *testing.T, open opener) {
	b := open(newScript(func(*player) {}), Options{}, "#sel=7&root=x&from=9&to=1&by=constructor&fold=..9&y=-4")
	assert.Equal(t, []string{"This trace has no spans."}, b.texts(inView+".empty"))
	b.press(kb.ArrowDown, "2", kb.ArrowDown, "3", "w")
	assert.Empty(t, b.hover(300, 50))
}

func testLeftOut(t *testing.T, open opener) {
	b := open(wide(20_000), Options{}, "")
	assert.Less(t, len(b.names()), 40, "only the rows in view exist")
	assert.Contains(t, b.texts("#notes li")[0], "the longest 2000 of 20001 labels")
	b.press(kb.ArrowDown, kb.ArrowDown)
	assert.Equal(t, []string{"i=19999"}, b.texts(".slowest code"))
	b.press(kb.End)
	assert.Equal(t, "name0", b.names()[len(b.names())-1])
	assert.Contains(t, b.texts("aside .hint")[0], "left out")
}

func testDeep(t *testing.T, open opener) {
	b := open(deep(5000), Options{}, "")
	b.choose("level4999")
	assert.Contains(t, b.names(), "level4999")
	b.press("2")
	assert.True(t, strings.HasPrefix(b.hover(10.5, 300)[0], "level49"))
}

func testTracks(t *testing.T, open opener) {
	b := open(manyTracks(20_000), Options{}, "#view=timeline&y=1e9")
	assert.True(t, strings.HasPrefix(b.hover(50, 300)[0], "task1999"))
}

func testOpen(t *testing.T, open opener) {
	log := events.NewLog(labels.Info{State: labels.Died, SpanCost: 30})
	stack := events.Stack{Track: &labels.Track{ID: 1}}
	log.Begin(stack.Push(1, log.Info().Paths.Child(labels.Root, "hung"), 0))
	hung := stack.Pop(0, labels.Unknown)
	hung.Flags = labels.Open
	log.End(hung)

	b := open(log, Options{}, "")
	b.choose("hung")
	assert.Equal(t, []string{"≥0.000us"}, b.column(2))
	assert.Equal(t, []string{"open"}, b.texts(".rows .tag"))
	assert.Equal(t, []string{"≥0.000us"}, b.texts(".slowest b"))
	assert.Contains(t, b.texts("#notes")[0], "the program stopped in hung")
	b.press("2")
	assert.Equal(t, "≥0.000us", eval[string](b, `views.current.view.caption(-1)`), "the sum of all frames")
}
