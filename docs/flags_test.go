package docs

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[a-z-]+)`)
	invocation  = regexp.MustCompile(`(?:^|[|;&(]) *(?:\w+=\S+ +)*timingview ([^|;&)#]*)`)
	quoted      = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	flagWord    = regexp.MustCompile(`^(--[a-z-]+|-[a-z])`)
	bareWord    = regexp.MustCompile(`^[a-z]+$`)
)

// readHelp maps each command to its flags, short and long. The root's name is empty.
func readHelp(t *testing.T) map[string][]string {
	timingview := filepath.Join(t.TempDir(), "timingview.exe")
	output(t, "go", "build", "-ldflags=-s", "-o", timingview, "./cmd/timingview")
	names := []string{""}
	for _, m := range helpCommand.FindAllStringSubmatch(string(output(t, timingview, "--help")), -1) {
		names = append(names, m[1])
	}
	flags := map[string][]string{}
	for _, name := range names {
		help := output(t, timingview, strings.Fields(name+" --help")...)
		for _, m := range helpFlag.FindAllStringSubmatch(string(help), -1) {
			flags[name] = append(flags[name], strings.Fields(m[1]+" "+m[2])...)
		}
	}
	require.Contains(t, flags["top"], "--sort", "the help's layout has changed")
	return flags
}

func TestFlags(t *testing.T) {
	flags, pages := readHelp(t), readPages(t)

	t.Run("are documented", func(t *testing.T) {
		for command, names := range flags {
			mention := regexp.MustCompile("(`|timingview )" + command + `\b`)
			for _, name := range names {
				use := regexp.MustCompile("[ `]" + name + `[^\w-]`)
				found := slices.ContainsFunc(pages, func(p page) bool {
					return mention.MatchString(p.text) && use.MatchString(p.text)
				})
				assert.True(t, found, "no page has %s of timingview %s", name, command)
			}
		}
	})

	// This reaches the commands in running text too, which are not run.
	t.Run("exist", func(t *testing.T) {
		for _, p := range pages {
			for _, line := range p.commandLines() {
				for _, m := range invocation.FindAllStringSubmatch(quoted.ReplaceAllString(line, "TEXT"), -1) {
					checkWords(t, flags, strings.Fields(m[1]), p.name+": "+line)
				}
			}
		}
	})
}

// commandLines returns the lines of the shell blocks, and each piece of code in the prose.
func (p page) commandLines() []string {
	var lines []string
	for _, b := range p.blocks {
		lines = append(lines, b.commands()...)
	}
	for _, m := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
		lines = append(lines, m[1])
	}
	return lines
}

func checkWords(t *testing.T, flags map[string][]string, words []string, where string) {
	t.Helper()
	command := ""
	if len(words) > 0 && bareWord.MatchString(words[0]) {
		command = words[0]
	}
	assert.NotEmpty(t, flags[command], "no such command in %s", where)
	for _, word := range words {
		if word == "--" {
			return // the rest is another program's
		}
		if name := flagWord.FindString(word); name != "" {
			assert.Contains(t, flags[command], name, where)
		}
	}
}
