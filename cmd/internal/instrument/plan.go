package instrument

import (
	"errors"
	"fmt"
	"go/build"
	"slices"
	"strings"
)

// So many packages can each have a flag of their own on any system's command line.
const maxPackageFlags = 200

// plan finds the packages to wrap, and returns the flags for "go build" or "go test".
// goflags is the user's GOFLAGS.
func (b Build) plan(goflags string) ([]string, error) {
	packages, err := b.list()
	if err != nil {
		return nil, err
	}
	if !b.tests && !slices.ContainsFunc(packages, listed.isProgram) {
		return nil, errors.New(`that is no main package; "timingview test" profiles a library's tests`)
	}
	usersFlags := slices.Concat(strings.Fields(goflags), b.GoFlags, b.testFlags)
	if hasFlag(usersFlags, "toolexec") {
		return nil, errors.New("a build can have only one -toolexec, and timingview needs it for itself")
	}

	options := Options{Plan: planDefault, Funcs: b.defaultPatterns(packages)}
	if len(b.Funcs) > 0 {
		patterns, err := resolve(b.Funcs, packages)
		if err != nil {
			return nil, err
		}
		options = Options{Plan: planChosen, Funcs: patterns}
	}
	flags := slices.Clone(b.GoFlags)
	if b.Temporary && !hasFlag(usersFlags, "ldflags") {
		flags = append(flags, "-ldflags=-s -w")
	}
	// A package gets only the last -gcflags that names it, so ours would hide the user's.
	// The patterns then stay with toolexec, where a new one compiles everything again.
	perPackage := packageFlags(options.Funcs, packages)
	if !hasFlag(usersFlags, "gcflags") && len(perPackage) <= maxPackageFlags {
		flags, options.Funcs = append(flags, perPackage...), nil
	}
	toolexec, err := toolexecFlag(options)
	return append(flags, toolexec), err
}

func hasFlag(flags []string, name string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		flag, _, _ = strings.Cut(strings.TrimLeft(flag, `-"'`), "=")
		return flag == name
	})
}

// defaultPatterns picks the build's own packages, their modules, and the other
// modules of a workspace. It picks nothing if every program has spans of its own.
func (b Build) defaultPatterns(packages []listed) (patterns []string) {
	hasSpans := slices.ContainsFunc(packages, func(p listed) bool { return p.ImportPath == recorderPath })
	testLacksSpans := func(p listed) bool { return b.tests && p.isTest() && !slices.Contains(p.Deps, recorderPath) }
	if hasSpans && !slices.ContainsFunc(packages, testLacksSpans) {
		return nil
	}
	for _, p := range packages {
		switch {
		case p.Module != nil && (p.Module.Main || !p.DepOnly):
			patterns = append(patterns, p.Module.Path+"/...")
		case !p.DepOnly:
			patterns = append(patterns, p.ImportPath)
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// resolve checks that each pattern picks something, and puts import paths for folders.
func resolve(patterns []string, packages []listed) (resolved []string, err error) {
	for _, pattern := range patterns {
		var picked []string
		matches, declared := false, false
		for _, p := range packages {
			names := selection(pattern, p.isOrIsIn)
			matches = matches || len(names) > 0
			declared = declared || len(names) > 0 && p.declaresAny(names)
			for _, name := range names {
				if p.canWrap() {
					picked = append(picked, p.ImportPath+"."+name)
				}
			}
		}
		switch {
		case !matches:
			return nil, fmt.Errorf("--funcs %s names no package of this program", pattern)
		case picked == nil:
			return nil, fmt.Errorf("--funcs %s: the recorder cannot run inside that package", pattern)
		case !declared:
			return nil, fmt.Errorf("--funcs %s names no function; a method is written as in bytes.(*Buffer).Write", pattern)
		case build.IsLocalImport(pattern):
			resolved = append(resolved, picked...)
		default:
			resolved = append(resolved, pattern)
		}
	}
	return resolved, nil
}

// packageFlags returns a flag for each package in which patterns pick functions.
func packageFlags(patterns []string, packages []listed) (flags []string) {
	// Files named on the command line may share their folder with another package.
	namesFiles := slices.ContainsFunc(packages, func(p listed) bool { return p.ImportPath == "command-line-arguments" })
	for _, p := range packages {
		names := p.selected(patterns)
		if len(names) == 0 || !p.canWrap() || p.isTest() {
			continue
		}
		target := p.ImportPath
		// The go command matches a folder at once. For an import path it compiles
		// an expression, again for each package of the build.
		if folder, ok := p.folderPattern(); ok && !namesFiles {
			target = folder
		}
		flags = append(flags, "-gcflags="+target+"="+namesFlag+"="+strings.Join(names, ","))
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}
