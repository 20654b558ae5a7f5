package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A usage is what one run of a program took.
type usage struct {
	CPU time.Duration
	MB  float64 // peak resident memory; 0 if unknown

	// For a server: the wall time until the page has its first data, and the
	// slowest of its zooms.
	Start, Zoom time.Duration
}

func (u usage) String() string { return fmt.Sprintf("%.2f / %.0f", u.CPU.Seconds(), u.MB) }

// roles are what this program does when it runs itself, by its first argument.
var roles = map[string]func(args []string) error{"launch": launch, "decode": decodeJSON}

// measure runs a program. A child's peak memory starts at its parent's, so a
// fresh copy of this program, which is small, stands between the two.
func measure(program ...string) (u usage, err error) {
	self, err := os.Executable()
	if err != nil {
		return u, err
	}
	out, err := output(self, append([]string{"launch"}, program...)...)
	if err != nil {
		return u, err
	}
	return u, json.Unmarshal(out, &u)
}

func output(program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w: %s", cmd, err, &stderr)
	}
	return out, nil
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
	u.CPU, u.MB = cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), peakBytes(cmd.ProcessState)/1e6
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
	body, err := get(address + "overview")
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
		if _, err := get(fmt.Sprintf("%stimeline?from=%d&to=%d&columns=1100&row=0&rows=60", address, from, from+length)); err != nil {
			return err
		}
		u.Zoom = max(u.Zoom, time.Since(asked))
	}
	return nil
}

func get(url string) ([]byte, error) {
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
