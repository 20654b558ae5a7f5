//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing"
)

// writeRequests records requests that share a lock and a pool, until the file has some size.
func writeRequests(b *testing.B, size int64) string {
	path := filepath.Join(b.TempDir(), "trace.bin")
	rec, err := timing.Create(path, timing.WithSamples())
	require.NoError(b, err)
	ctx, stop := context.WithCancel(timing.NewContext(b.Context(), rec))
	var mu sync.Mutex
	var clients, workers sync.WaitGroup
	jobs := make(chan chan bool)
	for range 4 {
		workers.Go(func() {
			for done := range jobs {
				_, span := timing.Start(ctx, "job")
				done <- true
				span.End()
			}
		})
	}
	for range 64 {
		clients.Go(func() {
			for done := make(chan bool); ctx.Err() == nil; {
				inner, request := timing.Start(ctx, "request")
				_, commit := timing.Start(inner, "commit")
				mu.Lock()
				runtime.Gosched()
				mu.Unlock()
				commit.End()
				jobs <- done
				<-done
				request.End()
			}
		})
	}
	for written := int64(0); written < size; time.Sleep(10 * time.Millisecond) {
		stat, err := os.Stat(path)
		require.NoError(b, err)
		written = stat.Size()
	}
	stop()
	clients.Wait()
	close(jobs)
	workers.Wait()
	require.NoError(b, rec.Close())
	return path
}

// BenchmarkWhy explains a trace with stacks. go tool trace reads only the smaller, since it
// takes 30 times the file's size in memory.
func BenchmarkWhy(b *testing.B) {
	builds := builds(b)
	for _, megabytes := range []int64{50, 500} {
		b.Run(fmt.Sprint("MB=", megabytes), func(b *testing.B) {
			file := writeRequests(b, megabytes*1e6)
			b.Run("command=top", func(b *testing.B) { measure(b, builds["this"], "top", file) })
			b.Run("command=why", func(b *testing.B) { measure(b, builds["this"], "why", "--total", "request", file) })
			b.Run("peer=go-tool-trace", func(b *testing.B) {
				if megabytes > 50 {
					b.Skip("too large")
				}
				tool, err := exec.Command("go", "tool", "-n", "trace").Output()
				require.NoError(b, err)
				require.NoError(b, exec.Command(builds["this"], "export", "--format", "gotrace", "-o", file+".go", file).Run())
				measure(b, strings.TrimSpace(string(tool)), "-pprof=sync", file+".go")
			})
		})
	}
}
