package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/html"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/diff"
	"github.com/timingview/timingview/timing/query"
)

func newWebCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "web [flags] FILE...",
		Short: "Explore a trace in a browser",
		Long: `Serve a page with the tree, a flame graph, a timeline, and each label's
histogram and slowest spans. It prints the page's address and runs until it is
interrupted. Only this machine can reach it: from another, forward the port with
ssh -L, or use "export --format html".`,
		Example: `  timingview web trace.bin
  timingview web --port 8080 trace.json.gz
  timingview web --base old.bin new.bin
  timingview web --base old/ new/`,
		Args: needFiles,
	}
	filter, page := addFilters(cmd), addPageFlags(cmd)
	port := cmd.Flags().Uint16("port", 0, "listen on this `port` of 127.0.0.1 (default any free one)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A port that is taken is reported before a long read, not after it.
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(*port))))
		if err != nil {
			return err
		}
		defer listener.Close()
		return page.read(a, args, filter, func(src labels.Source, o html.Options) error {
			handler, err := html.NewHandler(src, o)
			if err != nil {
				return err
			}
			return a.serve(cmd.Context(), listener, handler)
		})
	}
	return cmd
}

// serve returns at an interrupt, so that the traces are closed and their
// temporary files removed.
func (a *app) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if _, err := fmt.Fprintf(a.stdout, "http://%s/\n", listener.Addr()); err != nil {
		return err
	}
	a.notef("open this address in a browser; Ctrl-C stops the server")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// pageFlags are what the page takes, whether it is served or exported.
type pageFlags struct{ base string }

func addPageFlags(cmd *cobra.Command) *pageFlags {
	p := new(pageFlags)
	cmd.Flags().StringVar(&p.base, "base", "", "open the page on a diff against this older `trace`, or folder of runs")
	return p
}

// read is like app.read, and adds the page's options.
func (p *pageFlags) read(a *app, names []string, filter *query.Options,
	use func(labels.Source, html.Options) error,
) error {
	o := html.Options{Title: titleOf(names[0])}
	if len(names) > 1 {
		o.Title += fmt.Sprintf(" and %d more", len(names)-1)
	}
	if p.base != "" {
		if len(names) > 1 || names[0] == "-" || filter.Invert {
			return errors.New("--base compares with one trace or one folder of runs, " +
				"and takes neither standard input for that nor --invert")
		}
		if err := p.compare(a, names[0], *filter, &o); err != nil {
			return err
		}
	}
	return a.read(names, filter, withAttrs, func(src labels.Source) error { return use(src, o) })
}

// compare gives o the diff, and the notes on the base, which would otherwise
// reach only the terminal and not those who are sent the page.
func (p *pageFlags) compare(a *app, name string, filter query.Options, o *html.Options) error {
	// The page shows wall and CPU time, whatever the metric of a share.
	sides, err := a.readSides(p.base, name, filter, diff.Options{})
	if err != nil {
		return err
	}
	o.Diff, o.Base = diff.Compare(sides[0].runs, sides[1].runs), titleOf(p.base)
	if o.Base == o.Title {
		o.Base = "old " + o.Base
	}
	if runs := len(sides[1].runs); runs > 1 {
		o.Notes = append(o.Notes, fmt.Sprintf("views other than the diff add up all %d new runs", runs))
	}
	for _, note := range sides[0].notes {
		o.Notes = append(o.Notes, o.Base+": "+note)
	}
	return nil
}

// titleOf names a trace. A page is passed around, so it gets neither a file's
// folder nor a URL's password and query.
func titleOf(name string) string {
	if u, err := url.Parse(name); err == nil && u.Host != "" {
		return u.Host
	}
	if name == "-" {
		return "standard input"
	}
	return filepath.Base(name)
}
