package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/timingview/timingview/export/html"
)

func newWebCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "web [flags] FILE...",
		Short: "Explore a trace in a browser",
		Long: `Serve a page with the tree, a flame graph, a timeline, and each label's
histogram and slowest spans. It prints the page's address and runs until it is
interrupted. Only this machine can reach it: from another, forward the port with
ssh -L, or use "export --format html".

The page follows a running program, and a file that grows or is recorded again.`,
		Example: `  timingview web trace.bin
  timingview web --port 8080 trace.json.gz
  timingview web http://localhost:6060/debug/timing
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
		reader := a
		handler, err := html.NewLiveHandler(func() (html.Snapshot, error) { return page.open(reader, args, *filter, nil) })
		if err != nil {
			return err
		}
		defer handler.Close()
		// The notes of later readings are on the page, and would flood the terminal.
		reader = newApp(nil, io.Discard, io.Discard)
		return a.serve(cmd.Context(), listener, handler)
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
