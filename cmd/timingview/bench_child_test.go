//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A usage is what one run of a program took.
type usage struct {
	CPU time.Duration
	MB  float64 // peak resident memory

	// For a server: the wall time until the page has its first data, and the
	// slowest of its zooms.
	Start, Zoom time.Duration
}

// A child's peak memory starts at its parent's, so a fresh copy of the test, which is
// small, launches what is measured.
func init() {
	for name, role := range map[string]func([]string) error{"launch": launch, "decode-json": decodeJSON} {
		programs[name] = func() {
			if err := role(os.Args[1:]); err != nil {
				log.Fatal(err)
			}
		}
	}
}

// measure runs a program in a loop, and reports its CPU time and peak memory.
func measure(b *testing.B, program ...string) {
	var all usage
	for b.Loop() {
		var stderr bytes.Buffer
		cmd := exec.Command("launch", program...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(b, err, &stderr)
		var u usage
		require.NoError(b, json.Unmarshal(out, &u))
		all = usage{all.CPU + u.CPU, max(all.MB, u.MB), all.Start + u.Start, max(all.Zoom, u.Zoom)}
	}
	b.ReportMetric(all.CPU.Seconds()/float64(b.N), "cpu-sec/op")
	b.ReportMetric(all.MB, "peak-MB")
	if all.Start > 0 {
		b.ReportMetric(all.Start.Seconds()/float64(b.N), "first-data-sec/op")
		b.ReportMetric(all.Zoom.Seconds(), "slowest-zoom-sec")
	}
}

// launch runs a program with its output discarded, and prints its usage.
func launch(args []string) (err error) {
	var u usage
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	if args[1] == "web" {
		err = u.browse(cmd)
	} else {
		err = cmd.Run()
	}
	if err != nil {
		return err
	}
	state := cmd.ProcessState
	u.CPU, u.MB = state.UserTime()+state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1e6
	if runtime.GOOS != "darwin" {
		u.MB *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(u)
}

// browse starts a server, asks it what its page would, and stops it.
func (u *usage) browse(cmd *exec.Cmd) error {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		err = u.visit(strings.TrimSpace(address), start)
	}
	err = errors.Join(err, cmd.Process.Kill())
	_ = cmd.Wait() // it only reports the kill
	return err
}

func (u *usage) visit(address string, start time.Time) error {
	body, err := fetch(address + "overview")
	if err != nil {
		return err
	}
	u.Start = time.Since(start)
	var all struct{ Start, End int64 }
	if err := json.Unmarshal(body, &all); err != nil {
		return err
	}
	for length := all.End - all.Start; length > 0; length /= 4 {
		from, asked := (all.Start+all.End-length)/2, time.Now()
		if _, err := fetch(fmt.Sprintf("%stimeline?from=%d&to=%d&columns=1100&row=0&rows=60", address, from, from+length)); err != nil {
			return err
		}
		u.Zoom = max(u.Zoom, time.Since(asked))
	}
	return nil
}

func fetch(url string) ([]byte, error) {
	resp, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// decodeJSON reads a Chrome trace into the cheapest useful target for
// encoding/json, which skips args.
func decodeJSON(args []string) error {
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	return json.Unmarshal(data, new(struct {
		TraceEvents []struct {
			Name, Cat, Ph      string
			Ts, Dur, Tts, Tdur float64
			Pid, Tid           int
		}
	}))
}
