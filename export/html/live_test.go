//go:build unix

package html

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/live"
)

func work(rec *timing.Recorder, times int, names ...string) {
	track := rec.Track("worker")
	defer track.Close()
	for range times {
		for _, name := range names {
			span := track.Begin(name)
			track.Begin(name + " step").End()
			span.End()
		}
	}
}

// counts returns the count of each row of the tree in view.
func (b tab) counts() map[string]string {
	return eval[map[string]string](b, `Object.fromEntries([...document.querySelectorAll('%s.rows .row')].map((row) =>
		[row.querySelector('.name').textContent, row.children[views.current.view.grid.columns.findIndex(({key}) => key === 'count')].textContent]))`, inView)
}

func testLiveProgram(browser context.Context, t *testing.T, c command) {
	var current atomic.Pointer[timing.Recorder]
	start := func() *timing.Recorder {
		rec := timing.New()
		t.Cleanup(func() { assert.NoError(t, rec.Close()) })
		current.Store(rec)
		return rec
	}
	program := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		live.Handler(current.Load()).ServeHTTP(w, r)
	}))
	defer program.Close()
	rec := start()
	work(rec, 2, "first", "get", "put")
	address, _ := c.web(t, program.URL)
	b := openTab(browser, t, address+"#view=timeline")
	assert.Regexp(t, `^Read \d+ \w+ ago$`, b.texts("#live > span")[0])
	b.press("w", "1")
	b.choose("get")
	b.press(kb.Enter)
	b.choose("put step")
	before := b.address()

	// The new path moves those after it in the server's lists.
	track := rec.Track("worker")
	first := track.Begin("first")
	track.Begin("new").End()
	first.End()
	track.Close()
	work(rec, 3, "put")
	b.press("r")
	assert.Equal(t, map[string]string{"first": "3", "first step": "2", "new": "1", "get": "2", "put": "5", "put step": "5"}, b.counts())
	assert.Equal(t, []string{"put step"}, b.texts("aside h2"))
	assert.Len(t, b.texts(".slowest b"), 5)
	assert.Equal(t, before, b.address(), "the selection, folds and zoom stay")

	b.click("#live > button")
	assert.Empty(t, b.names())
	work(rec, 4, "put")
	b.click("#live .group :last-child")
	b.waitFor(`views.trace.size === 2`)
	assert.Equal(t, map[string]string{"put": "4", "put step": "4"}, b.counts())
	assert.Regexp(t, `^From .* on, read \d+ \w+ ago$`, b.texts("#live > span")[0])
	b.click("#live .group :last-child")

	current.Store(nil)
	assert.Contains(t, b.attempt(chromedp.KeyEvent("r")), "older state")
	assert.Equal(t, "4", b.counts()["put"])

	work(start(), 7, "put", "other")
	b.press("r")
	assert.Equal(t, map[string]string{"put": "7", "put step": "7", "other": "7", "other step": "7"}, b.counts())
	assert.Len(t, b.texts(".slowest b"), 7)
	assert.NotContains(t, b.address(), "since", "the moment was of another recording")
}

func testChangingFile(browser context.Context, t *testing.T, c command) {
	dir := t.TempDir()
	growing := filepath.Join(dir, "growing.bin")
	rec, err := timing.Create(growing)
	require.NoError(t, err)
	work(rec, 2, "get", "put")
	address, stop := c.web(t, growing)
	b := openTab(browser, t, address)
	eval[int](b, `Server.pause = 50`)
	work(rec, 1, "put")
	b.press("r")
	assert.Equal(t, "3", b.counts()["put"])
	require.NoError(t, rec.Close())
	b.press("r")
	b.choose("put")

	save(t, growing, compiler(ms))
	b.waitFor(`document.querySelector('#live .changed')`)
	assert.Equal(t, "3", b.counts()["put"])
	b.press("r")
	assert.Equal(t, "build", b.names()[0])
	assert.Empty(t, b.texts("aside:not([hidden])"), "no other label takes the selection")

	// Another server takes the port, before the page can notice.
	u, err := url.Parse(address)
	require.NoError(t, err)
	eval[int](b, `Server.pause = 1e9`)
	b.press("r")
	stop()
	_, stop = c.web(t, "--port", u.Port(), save(t, filepath.Join(dir, "wide.bin"), wide(3)))
	b.click(".rows .row")
	assert.Equal(t, []string{"all", "name2", "name1", "name0"}, b.names())
	assert.Empty(t, b.texts("aside:not([hidden])"))

	eval[int](b, `Server.pause = 50`)
	b.press("r")
	stop()
	b.waitFor(`byId('error').textContent.includes('does not answer')`)
	c.web(t, "--port", u.Port(), growing)
	b.waitFor(`byId('error').hidden && views.trace.name(0) === 'build'`)
	b.do()
	assert.Equal(t, []string{"build"}, b.texts("aside h2"))
	assert.Equal(t, []string{"91.000ms"}, b.texts(".slowest b"))
}
