// Package docs tests the manual, and the rules that hold over the whole repository.
//
// A fenced block of a page is tested according to its language:
//
//	sh       runs as written, in order, in a copy of the repository with a trace.bin
//	console  runs a line at a time; it may serve, and may name the files in standIns
//	go       is lines of an example or a test, indentation aside
//	text     is output
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = ".."

type page struct {
	name   string // from the root
	text   string
	prose  string // the text outside blocks
	blocks []block
}

type block struct {
	place    string // page:line
	language string
	lines    []string
}

func readPages(t *testing.T) []page {
	t.Helper()
	var pages []page
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, err := fs.Glob(os.DirFS(root), pattern)
		require.NoError(t, err)
		for _, name := range names {
			pages = append(pages, readPage(t, name))
		}
	}
	require.NotEmpty(t, pages)
	return pages
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	p := page{name: name, text: strings.ReplaceAll(string(data), "\r\n", "\n")}
	var open *block
	for i, line := range strings.Split(p.text, "\n") {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &block{place: name + ":" + strconv.Itoa(i+1), language: language}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.lines = append(open.lines, line)
		default:
			p.prose += line + "\n"
		}
	}
	require.Nil(t, open, "a block is not closed")
	return p
}

// commands returns the lines of a shell block, with continued lines joined. Where
// there are prompts, the lines without one are output.
func (b block) commands() []string {
	if b.language != "sh" && b.language != "console" {
		return nil
	}
	var all, prompted []string
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.Join(b.lines, "\n"), "\\\n", ""), "\n") {
		all = append(all, line)
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "$ "); ok {
			prompted = append(prompted, command)
		}
	}
	if prompted != nil {
		return prompted
	}
	return all
}

func TestEveryBlockHasAKnownLanguage(t *testing.T) {
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			assert.Contains(t, []string{"sh", "console", "go", "text"}, b.language, b.place)
		}
	}
}

var (
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names the headings as GitHub does.
func (p page) anchors() []string {
	var anchors []string
	seen := map[string]int{}
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		if seen[slug]++; seen[slug] > 1 {
			slug += "-" + strconv.Itoa(seen[slug]-1)
		}
		anchors = append(anchors, slug)
	}
	return anchors
}

func TestLinks(t *testing.T) {
	for _, p := range readPages(t) {
		for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, "code"), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			target := p.name
			file, anchor, _ := strings.Cut(m[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(p.name), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			if assert.NoError(t, err, "a link in %s", p.name) && anchor != "" {
				assert.Contains(t, readPage(t, target).anchors(), anchor, "%s links to %s", p.name, m[1])
			}
		}
	}
}
