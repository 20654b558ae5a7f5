package cells

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/timingview/timingview/internal/report"
)

var pathEscaper = strings.NewReplacer(`\`, `\\`, `/`, `\/`)

// Path joins names with "/". A "/" or "\" in a name gets a "\" in front.
func Path(names ...string) string {
	if len(names) == 1 {
		return pathEscaper.Replace(names[0])
	}
	var b strings.Builder
	for i, name := range names {
		if i > 0 {
			b.WriteByte('/')
		}
		b.WriteString(pathEscaper.Replace(name))
	}
	return b.String()
}

func appendCSV(b []byte, s string) []byte {
	formula := isFormula(s)
	// Spreadsheets in some countries split at semicolons.
	quoted := strings.ContainsAny(s, ",;\"\t\r\n") || strings.HasPrefix(s, " ")
	if quoted {
		b = append(b, '"')
	}
	if formula {
		b = append(b, '\'')
	}
	if !quoted {
		return append(b, report.Text(s)...)
	}
	for {
		i := strings.IndexAny(s, "\"\t\n")
		if i < 0 {
			return append(append(b, report.Text(s)...), '"')
		}
		b = append(append(b, report.Text(s[:i])...), s[i])
		if s[i] == '"' {
			b = append(b, '"')
		}
		s = s[i+1:]
	}
}

// isFormula reports whether a spreadsheet could evaluate s. It looks past
// apostrophes too, so that adding one never makes two names the same.
func isFormula(s string) bool {
	s = strings.TrimLeftFunc(s, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) })
	for _, first := range s {
		return strings.ContainsRune("=+-@＝＋－＠", first) && !isBuildLabel(s)
	}
	return false
}

// isBuildLabel reports whether s is like Bazel's @repo//package:target. No
// formula has two slashes in a row, and these characters can call nothing.
func isBuildLabel(s string) bool {
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@/:._-", r)
	}
	return s[0] == '@' && strings.Contains(s, "//") && !strings.ContainsFunc(s, foreign)
}

// appendJSON differs from encoding/json in that it also escapes the characters
// beyond ASCII that steer a terminal.
func appendJSON(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r >= ' ' && r <= '~':
			b = append(b, byte(r))
		case r <= 0xffff && !unicode.IsGraphic(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = append(b, string(r)...)
		}
	}
	return append(b, '"')
}
