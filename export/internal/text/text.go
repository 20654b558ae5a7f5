// Package text spells users' names for formats that cannot hold every byte.
package text

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/timingview/timingview/pretty"
)

// Unnamed stands for an empty name where a format needs one.
const Unnamed = "(unnamed)"

// Name spells a name that other tools will print in a line of text.
func Name(s string) string { return cmp.Or(pretty.Text(s), Unnamed) }

// Valid returns s with each byte that is not UTF-8 written as \xNN. Unlike
// U+FFFD, that keeps different names apart.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, s[0])
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return string(out)
}
