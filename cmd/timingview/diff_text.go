package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/timingview/timingview/internal/difftext"
	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/diff"
)

// headline returns the totals, and a second line if there are no rows.
func (v *diffView) headline() string {
	text := difftext.Totals(v.Report)
	if len(v.rows) == 0 {
		text += "\nno " + v.noun() + " changed"
		if v.TellsNoise() {
			text += " by more than noise"
		}
	}
	return text
}

// columns ends with the path, which is the only one that has users' text.
func (v *diffView) columns() []difftext.Column {
	return append(difftext.Columns(v.Report, v.rows), difftext.Column{Column: pretty.Column{Title: v.noun(), Left: true}, Cell: nameOf})
}

func (v *diffView) writeText(w io.Writer, style []pretty.Option) error {
	if _, err := fmt.Fprintln(w, v.headline()); err != nil || len(v.rows) == 0 {
		return err
	}
	columns := v.columns()
	titles, cells := make([]pretty.Column, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		titles[i] = column.Column
	}
	return pretty.Table(w, titles, func(yield func([]string) bool) {
		for _, c := range v.rows {
			for i, column := range columns {
				cells[i] = column.Cell(c)
			}
			if !yield(cells) {
				return
			}
		}
	}, style...)
}

// writeMarkdown writes all that the terminal is told, for a pull request. Users' text is
// only ever in code, where it can make no link, mention or markup.
func (v *diffView) writeMarkdown(w io.Writer) error {
	var b strings.Builder
	block := func(lines []string) {
		if len(lines) > 0 {
			b.WriteString("```text\n" + strings.Join(lines, "\n") + "\n```\n\n")
		}
	}
	if v.verdict != nil {
		headings := map[diff.Outcome]string{
			diff.Passed: "Passed: no growth", diff.Failed: "Failed: growth", diff.Undecided: "Undecided: cannot judge growth",
		}
		fmt.Fprintf(&b, "### %s over %.4g%%\n\n", headings[v.verdict.Outcome], 100*v.limit)
		block(v.findings())
	}
	b.WriteString(markdownFigures.Replace(v.headline()) + "\n\n")
	if len(v.rows) > 0 {
		v.markdownTable(&b)
	}
	var notes []string
	for _, s := range v.sides {
		for _, note := range s.notes {
			notes = append(notes, titleOf(s.name)+": "+note)
		}
	}
	notes = append(notes, v.notes...)
	for i, note := range notes {
		notes[i] = "note: " + pretty.Text(note)
	}
	block(notes)
	_, err := io.WriteString(w, strings.TrimSuffix(b.String(), "\n"))
	return err
}

// markdownFigures keeps two tildes from striking out what is between them.
var markdownFigures = strings.NewReplacer("~", `\~`, "->", "→", ">=", "≥", "\n", "\n\n")

func (v *diffView) markdownTable(b *strings.Builder) {
	columns := v.columns()
	columns = columns[:len(columns)-1]
	titled := slices.DeleteFunc(slices.Clone(columns), func(c difftext.Column) bool { return c.Title == "" })
	header, rule := "| "+v.noun(), "|---"
	for _, column := range titled {
		header, rule = header+" | "+column.Title, rule+map[bool]string{true: "|---", false: "|--:"}[column.Left]
	}
	b.WriteString(header + " |\n" + rule + "|\n")
	for _, c := range v.rows {
		b.WriteString("| " + markdownCode(nameOf(c)))
		for _, column := range columns {
			switch cell := markdownFigures.Replace(column.Cell(c)); {
			case column.Title != "":
				b.WriteString(" | " + cell)
			case cell != "":
				b.WriteString(" (" + cell + ")")
			}
		}
		b.WriteString(" |\n")
	}
	b.WriteString("\n")
}

// markdownCode returns a name as code in a table's cell.
func markdownCode(name string) string {
	name = strings.ReplaceAll(report.Label(name), "|", `\|`)
	fence := "`"
	for strings.Contains(name, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		name = " " + name + " "
	}
	return fence + name + fence
}
