// Command bench times timingview beside its peers, in one run, and prints the
// tables of docs/performance.md.
//
//	go run ./timing/internal/bench [-run REGEXP] [-cpuprofile FILE]
//
// Run it from the repository's root while nothing else does.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
)

// A suite is one run of the command.
type suite struct {
	match   *regexp.Regexp // the rows to run, as "table/row"
	dir     string         // scratch space
	command string         // timingview, once it is built
}

// wants reports whether a row is to be run.
func (s *suite) wants(table, row string) bool { return s.match.MatchString(table + "/" + row) }

func main() {
	pattern := flag.String("run", "", "run only the rows whose `table/row` matches")
	profile := flag.String("cpuprofile", "", "write a CPU profile to `file`")
	flag.Parse()
	var err error
	if role := roles[flag.Arg(0)]; role != nil {
		err = role(flag.Args()[1:])
	} else {
		err = run(*pattern, *profile)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func run(pattern, profile string) (err error) {
	var s suite
	if s.match, err = regexp.Compile(pattern); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "timingview-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if profile != "" {
		f, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for _, table := range []func() error{s.spans, s.calls, s.pauses, s.commands, s.peers} {
		if err := table(); err != nil {
			return err
		}
	}
	return nil
}
