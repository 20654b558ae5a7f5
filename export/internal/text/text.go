// Package text spells users' names for formats that cannot hold every byte.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unnamed stands for an empty name where a format needs one.
const Unnamed = "(unnamed)"

// Valid returns s with each byte that is not UTF-8 written as \xNN. Unlike
// U+FFFD, that keeps different names apart.
func Valid(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return escape(s, func(rune) bool { return false })
}

// Name is like [Valid] for a name that tools will print in a line of text. It
// also escapes control characters and those in special, and is never empty.
func Name(s, special string) string {
	if s == "" {
		return Unnamed
	}
	return escape(s, func(r rune) bool {
		return !unicode.IsGraphic(r) || strings.ContainsRune(special, r)
	})
}

func escape(s string, special func(rune) bool) string {
	const digits = "0123456789abcdef"
	var out []byte
	done := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 || special(r) {
			out = append(out, s[done:i]...)
			for _, b := range []byte(s[i : i+size]) {
				out = append(out, '\\', 'x', digits[b>>4], digits[b&15])
			}
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return s
	}
	return string(out) + s[done:]
}
