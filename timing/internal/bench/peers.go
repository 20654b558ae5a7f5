package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// peerTable sets what reading and exporting cost beside what their peers do.
type peerTable struct {
	*suite
	table
}

func (p *peerTable) versus(what, unit string, ours float64, peerName string, peer float64) {
	p.row(what, figure(ours)+" "+unit, peerName, figure(peer)+" "+unit, figure(peer/ours)+"x")
}

func (p *peerTable) growth(what string, tenth, whole usage) {
	seconds := func(u usage) string { return fmt.Sprintf("%.3f s", u.CPU.Seconds()) }
	p.row(what+": a tenth of it", seconds(tenth), "the whole", seconds(whole), figure(ratio(whole.CPU, tenth.CPU))+"x")
}

// peers prints that table. Times are CPU time, but for those of the page.
func (s *suite) peers() error {
	p := peerTable{s, table{title: "Reading, beside peers", columns: []string{"what", "ours", "beside", "peer", "peer / ours"}}}
	for _, group := range []struct {
		name string
		rows func() error
	}{
		{"trace.bin and Go trace", p.binAndGoTrace},
		{"goroutines", func() error {
			_, _, err := p.goTrace("top, Go trace of 1 M regions on 100,000 goroutines", 100_000)
			return err
		}},
		{"Chrome JSON", p.chrome},
		{"OTLP", p.otlp},
		{"web", p.web},
	} {
		if s.wants("peer", group.name) {
			if err := group.rows(); err != nil {
				return err
			}
		}
	}
	return nil
}

const (
	traceTool = "go tool trace -pprof=sched"
	regions   = 1_000_000
)

// top returns the median of three runs, since one is short beside its peer's.
func (p *peerTable) top(file string) (u usage, err error) {
	times := make([]float64, 3)
	for i := range times {
		if u, err = p.timingview("top", file); err != nil {
			return u, err
		}
		times[i] = float64(u.CPU)
	}
	u.CPU = time.Duration(median(times))
	return u, nil
}

func (p *peerTable) goTrace(what string, goroutines int) (ours, peer usage, err error) {
	tool, err := output("go", "tool", "-n", "trace")
	if err != nil {
		return ours, peer, err
	}
	file, err := p.writeGoTrace(regions, goroutines)
	if err != nil {
		return ours, peer, err
	}
	if ours, err = p.top(file); err != nil {
		return ours, peer, err
	}
	if peer, err = measure(strings.TrimSpace(string(tool)), "-pprof=sched", file); err != nil {
		return ours, peer, err
	}
	p.versus(what, "s", ours.CPU.Seconds(), traceTool, peer.CPU.Seconds())
	p.versus(what+": memory", "MB", ours.MB, traceTool, peer.MB)
	return ours, peer, nil
}

func (p *peerTable) binAndGoTrace() error {
	ours, peer, err := p.goTrace("top, Go trace of 1 M regions", 1)
	if err != nil {
		return err
	}
	file, err := p.writeGoTrace(regions/10, 1)
	if err != nil {
		return err
	}
	tenth, err := p.top(file)
	if err != nil {
		return err
	}
	p.growth("top, Go trace", tenth, ours)
	size, err := sizeOf(file)
	if err != nil {
		return err
	}
	for _, millions := range []int{10, 100} {
		what, spans := fmt.Sprintf("top, trace.bin of %d M spans", millions), float64(millions)*1e6
		f, err := p.write(input{what, int(spans), 1, recordDense})
		if err != nil {
			return err
		}
		if ours, err = p.top(f.files[0]); err != nil {
			return err
		}
		p.versus(what+": a span", "ns", float64(ours.CPU)/spans, traceTool, float64(peer.CPU)/regions)
		p.versus(what+": memory", "MB", ours.MB, "limit", 64)
		if millions == 10 {
			p.versus("trace.bin: a span", "bytes", float64(f.bytes)/spans, "runtime/trace region", float64(size)/(regions/10))
		}
	}
	return nil
}

func (p *peerTable) chrome() error {
	const megabytes = 100
	self, err := os.Executable()
	if err != nil {
		return err
	}
	top := func(kind string, size int) (string, usage, error) {
		file, err := p.writeChrome(kind, size)
		if err != nil {
			return "", usage{}, err
		}
		u, err := p.top(file)
		return file, u, err
	}
	var ours usage
	for _, kind := range []string{"B/E", "X", "X with args"} {
		var file string
		if file, ours, err = top(kind, megabytes*1e6); err != nil {
			return err
		}
		peer, err := measure(self, "decode", file)
		if err != nil {
			return err
		}
		what := "top, 100 MB of Chrome JSON, " + kind
		p.versus(what, "s", ours.CPU.Seconds(), "encoding/json, only decoding", peer.CPU.Seconds())
		p.versus(what+": memory", "MB", ours.MB, "the file", megabytes)
	}
	_, tenth, err := top("X with args", megabytes*1e6/10)
	if err == nil {
		p.growth("top, Chrome JSON", tenth, ours)
	}
	return err
}

func (p *peerTable) web() error {
	for _, in := range []input{denseInput, pathsInput} {
		_, usages, err := p.runAll(in, []string{"web"})
		if err != nil {
			return err
		}
		u, what := usages[0], "web, "+in.name
		p.versus(what+": first data", "s", u.Start.Seconds(), "limit", 2)
		p.versus(what+": slowest zoom", "ms", u.Zoom.Seconds()*1000, "limit", 100)
		p.versus(what+": memory", "MB", u.MB, "limit", 512)
	}
	return nil
}
