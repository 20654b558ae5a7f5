package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

const (
	module  = "github.com/timingview/timingview"
	command = module + "/cmd/timingview"
)

// A target is one version for one system.
type target struct{ version, goos, goarch string }

// contents maps a slash-separated name in an archive to the file that has its data.
type contents map[string]string

// add puts the files of dir that match a pattern under a folder of the archive.
func (c contents) add(folder, dir string, patterns ...string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			c[path.Join(folder, name)] = filepath.Join(dir, name)
		}
	}
	return nil
}

func (t target) program() string {
	if t.goos == "windows" {
		return "timingview.exe"
	}
	return "timingview"
}

// build compiles the command into scratch, and lists it with the manual and with
// the notices that the licences of the code linked into it ask for.
func (t target) build(scratch string) (contents, error) {
	binary := filepath.Join(scratch, t.program())
	_, err := t.goCommand("build", "-trimpath", "-buildvcs=false", "-o", binary,
		"-ldflags=-s -w -X main.version="+t.version, command)
	if err != nil {
		return nil, err
	}
	const format = `{{with .Module}}{{.Path}} {{.Dir}}{{else}}go {{.Root}}{{end}}`
	modules, err := t.goCommand("list", "-deps", "-f", format, command)
	if err != nil {
		return nil, err
	}
	c := contents{t.program(): binary}
	for line := range strings.Lines(modules) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == module {
			err = c.add("", dir, "*.md", "LICENSE*", "docs/*.md", "docs/*.png", "docs/*.yaml")
		} else {
			err = c.add("third_party/"+name, dir, "LICENSE*", "NOTICE*", "PATENTS")
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (t target) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.goos, "GOARCH="+t.goarch)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}
