// Command storage has several goroutines use a storage engine whose only
// instrumentation is timing.Begin. It records if TIMING_TRACE is set.
//
//	TIMING_TRACE=storage.bin go run ./examples/storage
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/timingview/timingview/examples/storage/internal/kv"
	"github.com/timingview/timingview/timing"
)

const clients, commits, rowsPerCommit = 4, 25, 50

func main() {
	defer timing.FromEnv().Close()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "storage:", err)
		os.Exit(1)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "storage")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := kv.Create(dir)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for client := range clients {
		group.Go(func() error { return use(store, client) })
	}
	return errors.Join(group.Wait(), store.Close())
}

func use(store *kv.Store, client int) error {
	for commit := range commits {
		rows := map[string]string{}
		for row := range rowsPerCommit {
			key := fmt.Sprint(client, "/", (commit*rowsPerCommit+row)%500)
			old, _ := store.Get(key)
			rows[key] = old + strings.Repeat("x", 20)
		}
		if err := store.Commit(rows); err != nil {
			return err
		}
	}
	return nil
}
