package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io/fs"
	"strings"
	"sync"
)

//go:embed assets
var assets embed.FS

// A shell is the page without its data, which goes between head and tail. It
// holds nothing of the user's, so it needs no escaping.
type shell struct{ head, tail, policy string }

// pageShell joins the assets. The scripts share one scope, and only declare:
// main runs once all are there.
var pageShell = sync.OnceValue(func() shell {
	style, script := join("assets/*.css"), "'use strict';\n"+join("assets/*.js")+"main();\n"
	policy := "default-src 'none'; script-src " + hash(script) + "; style-src " + hash(style) +
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'" +
		"; require-trusted-types-for 'script'"
	fill := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script)
	head, tail, _ := strings.Cut(join("assets/page.html"), "{{data}}")
	return shell{fill.Replace(head), fill.Replace(tail), policy}
})

func join(pattern string) string {
	var all strings.Builder
	// Neither call can fail: the patterns are constant and the files embedded.
	names, _ := fs.Glob(assets, pattern)
	for _, name := range names {
		text, _ := assets.ReadFile(name)
		all.Write(text)
	}
	// A browser drops the CRs of a Windows checkout before it checks a hash.
	return strings.ReplaceAll(all.String(), "\r\n", "\n")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
