package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
)

// A server may be silent for maxSilence, and take maxDownload in all. Both are
// in addition to the window that a URL asks for with ?seconds=.
var (
	maxSilence  = 30 * time.Second
	maxDownload = 15 * time.Minute
)

var errRefused = errors.New("the server answered")

func isURL(name string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(name), "://")
	return found && (scheme == "http" || scheme == "https")
}

// fetch reads the trace at a URL. One without an extension may be the base of a
// live handler, whose own page is no trace, so its trace.bin is tried first.
func (f *File) fetch(name string, o Options) error {
	u, err := url.Parse(name)
	if err != nil {
		return withoutURL(err)
	}
	f.name = u.Redacted()
	if path.Ext(u.Path) == "" {
		err := f.download(u.JoinPath("trace.bin"), o)
		if !errors.Is(err, errRefused) && !errors.Is(err, ErrNoTrace) {
			return err
		}
		first := err
		err = f.download(u, o)
		if err != nil && errors.Is(first, errRefused) && first.Error() != err.Error() {
			return fmt.Errorf("%w; for trace.bin under it, %w", err, first)
		}
		return err
	}
	return f.download(u, o)
}

func (f *File) download(u *url.URL, o Options) error {
	var window time.Duration
	if seconds, err := strconv.ParseUint(u.Query().Get("seconds"), 10, 31); err == nil {
		window = time.Duration(seconds) * time.Second
	}
	silence, whole := maxSilence+window, maxDownload+window
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	deadline := time.AfterFunc(whole, func() { cancel(fmt.Errorf("the download took over %v", whole)) })
	defer deadline.Stop()
	watchdog := time.AfterFunc(silence, func() { cancel(fmt.Errorf("the server sent nothing for %v", silence)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return withoutURL(err)
	}
	// Asking for gzip by name keeps net/http from unpacking it without a limit.
	request.Header.Set("Accept-Encoding", "gzip")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w %s", errRefused, response.Status)
	}
	return f.read(&body{Reader: response.Body, watchdog: watchdog, silence: silence}, nil, max(response.ContentLength, 0), o)
}

// withoutURL strips the URL from an error, since Open puts it first.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// A body keeps a watchdog from firing for as long as bytes arrive.
type body struct {
	io.Reader
	watchdog *time.Timer
	silence  time.Duration
}

func (b *body) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.silence)
	n, err := b.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		// Unlike a cut file, this can be had whole by asking again.
		err = errors.New("the connection was lost before the end of the trace")
	}
	return n, err
}
