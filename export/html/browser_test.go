package html

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

// patience bounds each wait for the browser. Only a fault should use it up, and no load.
const patience = 5 * time.Minute

// startBrowser starts Chromium, cut off from all but the tests' own servers.
func startBrowser(t testing.TB) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("TIMINGVIEW_CI") != "1" {
		t.Skip("chromium is not on PATH")
	}
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// The browser must outlive t.Context, to be closed in good order.
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

// A publisher makes a page available, and returns its address.
type publisher func(testing.TB, labels.Source, Options) string

func served(t testing.TB, src labels.Source, o Options) string {
	server := httptest.NewServer(handlerOf(t, src, o))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func written(t testing.TB, src labels.Source, o Options) string {
	var page bytes.Buffer
	require.NoError(t, Write(&page, src, o))
	assert.NotContains(t, page.String(), "<img")
	path := filepath.Join(t.TempDir(), "page.html")
	require.NoError(t, os.WriteFile(path, page.Bytes(), 0o600))
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// A tab is a page in the browser. Each action waits until the page has drawn its
// result, and anything on the console fails the test.
type tab struct {
	t     testing.TB
	ctx   context.Context
	close func()
}

// watch closes the tab unless the function that it returns is called in time.
func (b tab) watch() func() bool { return time.AfterFunc(patience, b.close).Stop }

var lostServer = regexp.MustCompile(`ERR_(CONNECTION_|SOCKET_|EMPTY_RESPONSE|CONTENT_LENGTH|INCOMPLETE_)|status of 410`)

func openTab(browser context.Context, t testing.TB, address string) tab {
	ctx, cancel := context.WithCancel(browser)
	var console sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		console.Wait()
	})
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The page itself tells of a server that is gone, or of a reading that is.
			if text := fmt.Sprintf("%+v", message); !lostServer.MatchString(text) {
				t.Error("console:", text)
			}
		}
	})
	b := tab{t, ctx, cancel}
	b.do(chromedp.EmulateViewport(1280, 720), chromedp.Navigate(address))
	return b
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.Empty(b.t, b.attempt(actions...))
}

// attempt returns the error that the page then shows, if any.
func (b tab) attempt(actions ...chromedp.Action[chromedp.Void]) string {
	b.t.Helper()
	defer b.watch()()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
	return eval[string](b, `(async () => {
		for (let idle = 0; idle < 2;) {
			await new Promise(requestAnimationFrame);
			idle = document.querySelector('main').ariaBusy === 'false' ? idle + 1 : 0;
		}
		return byId('error').textContent;
	})()`)
}

// waitFor returns once a condition holds in the page.
func (b tab) waitFor(condition string) {
	b.t.Helper()
	eval[bool](b, `new Promise((done) => setInterval(() => (%s) && done(true), 20))`, condition)
}

// choose selects the first path that ends in a name.
func (b tab) choose(name string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`views.trace.select(views.trace.nameOf.indexOf(views.trace.names.indexOf(%q)))`, name)))
}

func eval[T any](b tab, format string, args ...any) T {
	b.t.Helper()
	defer b.watch()()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return v
}

func (b tab) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent)`, selector)
}

const inView = "section:not([hidden]) "

// column returns the cells of the table in view, counting columns from 1.
func (b tab) column(n int) []string {
	return b.texts(inView + ".rows .row > :nth-child(" + strconv.Itoa(n) + ")")
}

func (b tab) names() []string { return b.texts(inView + ".rows .name") }
func (b tab) status() string  { return b.texts(inView + ".status")[0] }

func (b tab) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		b.do(chromedp.KeyEvent(key))
	}
}

// point returns a place in the window, given from an element's top left corner.
func (b tab) point(selector string, x, y float64) (float64, float64) {
	corner := eval[[]float64](b, `(({x, y}) => [x, y])(document.querySelector(%q).getBoundingClientRect())`, selector)
	return corner[0] + x, corner[1] + y
}

// click keeps off the element's edge, which moves as the age of a live trace is counted up.
func (b tab) click(selector string) {
	b.t.Helper()
	inset := eval[float64](b, `Math.min(document.querySelector(%q).offsetWidth / 2, 24)`, selector)
	b.do(chromedp.MouseClickXY(b.point(selector, inset, 8)))
}

// hover returns the tip at a place on the canvas in view: its title, then its values.
func (b tab) hover(x, y float64) []string {
	b.t.Helper()
	x, y = b.point(inView+"canvas", x, y)
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
	return b.texts("#tip:not([hidden]) :is(b, dd)")
}

func (b tab) drag(from, to, y float64) {
	b.t.Helper()
	x, y := b.point(inView+"canvas", 0, y)
	b.dragFrom(x+from, x+to, y)
}

// dragFrom takes places in the window.
func (b tab) dragFrom(from, to, y float64) {
	b.t.Helper()
	b.do(chromedp.MouseEvent("mousePressed", from, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", to, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", to, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (b tab) back() {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](`new Promise((done) => { onpopstate = done; history.back(); })`, chromedp.EvalAwaitPromise))
}

// overflows reports whether any of some elements is too narrow for what it holds.
func (b tab) overflows(selector string) bool {
	return eval[bool](b, `[...document.querySelectorAll(%q)].some((e) => e.scrollWidth > e.clientWidth)`, selector)
}

// address waits for the address to catch up with the view, and returns its end.
func (b tab) address() string {
	return eval[string](b, `new Promise((done) => setTimeout(() => done(location.hash), 110))`)
}

// search opens the search box by its key. chromedp types that key even though
// the page consumed it, hence the backspace.
func (b tab) search(text string) { b.press("/", kb.Backspace+text) }
