package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/timingview/timingview/timing/input"
)

// A candidate is an input that may be a trace: one that the user named, or a file of a
// folder that the user named.
type candidate struct {
	name    string
	arg     int // which of the user's names it came from
	found   bool
	skipped bool // it was found, and is plainly no trace
}

// candidates puts each folder's files in its place, but for hidden ones and subfolders.
func candidates(names []string) (all []candidate, err error) {
	for arg, name := range names {
		if !isFolder(name) {
			all = append(all, candidate{name: name, arg: arg})
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			path := filepath.Join(name, e.Name())
			if info, err := os.Stat(path); !strings.HasPrefix(e.Name(), ".") && (err != nil || info.Mode().IsRegular()) {
				all = append(all, candidate{name: path, arg: arg, found: true})
			}
		}
	}
	return all, nil
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.IsDir()
}

// traceExtension matches those that a trace may well have, or none.
var traceExtension = regexp.MustCompile(`(?i)^(\.(bin|json|jsonl|ndjson|trace|gz|zst|zip|\d+))?$`)

// plainlyNoTrace reports whether a file that could not be opened may be passed over. One
// that is empty or damaged may not, if it is named like a trace: a run may have died there.
func plainlyNoTrace(name string, err error) bool {
	return errors.Is(err, input.ErrNoTrace) || !traceExtension.MatchString(filepath.Ext(name))
}

// noteSkipped tells what was passed over in each folder. It fails for one without a trace.
func (a *app) noteSkipped(names []string, all []candidate) error {
	const maxListed = 5
	traces, skipped := make([]int, len(names)), make([][]string, len(names))
	for _, c := range all {
		if c.skipped {
			skipped[c.arg] = append(skipped[c.arg], filepath.Base(c.name))
		} else {
			traces[c.arg]++
		}
	}
	for arg, files := range skipped {
		list := strings.Join(files[:min(len(files), maxListed)], ", ")
		if len(files) > maxListed {
			list += fmt.Sprintf(" and %d more", len(files)-maxListed)
		}
		switch {
		case traces[arg] == 0 && len(files) == 0:
			return fmt.Errorf("%s: the folder holds no files; subfolders are not searched", names[arg])
		case traces[arg] == 0:
			return fmt.Errorf("%s: the folder holds no trace, only %s; subfolders are not searched", names[arg], list)
		case len(files) > 0 && !a.skippedIn[names[arg]]:
			a.skippedIn[names[arg]] = true
			a.notef("%s: skipped what is no trace: %s", names[arg], list)
		}
	}
	return nil
}
