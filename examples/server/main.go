// Server is an HTTP service with three planted problems: a worker pool that is
// too small, a contended mutex and a handler that allocates heavily. It sends
// itself requests on loopback, and records why each one waited.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/timingview/timingview/timing"
)

func main() {
	path := flag.String("o", "trace.bin", "the `file` to record in")
	requests := flag.Int("n", 200, "the number of requests to each endpoint")
	flag.Parse()
	if err := run(*path, *requests, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(path string, requests int, stdout io.Writer) (err error) {
	ctx, stopWorkers := context.WithCancel(context.Background())
	defer stopWorkers()
	service := newService(ctx)

	rec, err := timing.Create(path, timing.WithSamples())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rec.Close()) }()
	server := &http.Server{
		Handler:     service.handler(),
		BaseContext: func(net.Listener) context.Context { return timing.NewContext(ctx, rec) },
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(listener) })
	err = errors.Join(drive("http://"+listener.Addr().String(), requests), server.Shutdown(ctx))
	if stopped := serving.Wait(); !errors.Is(stopped, http.ErrServerClosed) {
		return stopped
	}
	if err == nil {
		fmt.Fprintf(stdout, "recorded %d requests in %s\n", requests*len(loads), rec.Path())
	}
	return err
}

var loads = []struct {
	method, path string
	clients      int
}{
	{http.MethodGet, "/report", 16},
	{http.MethodPost, "/vote", 8},
	{http.MethodGet, "/search", 2},
}

// drive loads one endpoint after another.
func drive(base string, requests int) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	defer client.CloseIdleConnections()
	for _, load := range loads {
		var clients errgroup.Group
		clients.SetLimit(load.clients)
		for range requests {
			clients.Go(func() error { return call(client, load.method, base+load.path) })
		}
		if err := clients.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func call(client *http.Client, method, url string) error {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", method, url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
