package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/timingtest"
)

// recordCommand is "record PROGRAM OUT": it runs a program on the fake clock
// and records it in the trace.bin OUT. A program is statements, each ended by a
// newline or a semicolon. It starts on the track "main".
//
//	begin NAME [KEY=VALUE]...   an underscore in NAME is a space
//	end [NAME]      end the innermost span, or the innermost of that name
//	endn N          end the innermost span as a batch
//	mark NAME
//	run DURATION    pass CPU and wall time
//	wait DURATION   pass wall time only
//	track NAME      go to a new wall-only track, under the innermost span if any
//	close           close that track and go back
func recordCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: record PROGRAM OUT")
	}
	p := program{ts: ts, clock: timingtest.NewClock()}
	var err error
	p.rec, err = timing.Create(ts.MkAbs(args[1]), timing.WithClock(p.clock))
	ts.Check(err)
	p.tracks = []*timing.Track{p.rec.Track("main")}
	defer p.tracks[0].Close()
	for _, statement := range strings.FieldsFunc(ts.ReadFile(args[0]), func(r rune) bool { return r == '\n' || r == ';' }) {
		if words := strings.Fields(statement); len(words) > 0 {
			p.do(words[0], words[1:])
		}
	}
	ts.Check(p.rec.Close())
}

type program struct {
	ts     *testscript.TestScript
	clock  *timingtest.Clock
	rec    *timing.Recorder
	tracks []*timing.Track
	names  []string // of the open spans
	spans  []timing.Span
}

func (p *program) do(verb string, args []string) {
	track, top := p.tracks[len(p.tracks)-1], len(p.spans)-1
	switch verb {
	case "begin":
		var attrs []labels.Attr
		for _, pair := range args[1:] {
			key, value, _ := strings.Cut(pair, "=")
			attrs = append(attrs, labels.String(key, value))
		}
		p.names, p.spans = append(p.names, args[0]), append(p.spans, track.Begin(strings.ReplaceAll(args[0], "_", " "), attrs...))
	case "end":
		for len(args) > 0 && p.names[top] != args[0] {
			top--
		}
		p.spans[top].End()
		p.names, p.spans = p.names[:top], p.spans[:top]
	case "endn":
		n, err := strconv.Atoi(args[0])
		p.ts.Check(err)
		p.spans[top].EndN(n)
		p.names, p.spans = p.names[:top], p.spans[:top]
	case "mark":
		track.Mark(args[0])
	case "run":
		p.clock.Run(p.duration(args[0]))
	case "wait":
		p.clock.Wait(p.duration(args[0]))
	case "track":
		if top < 0 {
			p.tracks = append(p.tracks, p.rec.WallTrack(args[0]))
		} else {
			p.tracks = append(p.tracks, p.spans[top].WallTrack(args[0]))
		}
	case "close":
		track.Close()
		p.tracks = p.tracks[:len(p.tracks)-1]
	default:
		p.ts.Fatalf("record: unknown statement %q", verb)
	}
}

func (p *program) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	p.ts.Check(err)
	return d
}
