package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// commandLines are the rows of the matrix. The first is the baseline of the
// others: it reads every span once and prints every path.
var commandLines = []string{
	"tree", "tree --format csv", "tree --format json", "tree --each", "tree --min-share 1%", "tree --invert --depth 2",
	"top", "top --format csv", "info", "marks", "slowest unit", "diff",
	"export --format pprof", "export --format folded", "export --format bench", "export --format chrome",
	"export --format otlp -o -", "export --format html", "export --format bin", "web",
}

// timingview measures the command, which it builds at the first call.
func (s *suite) timingview(line string, files ...string) (usage, error) {
	if s.command == "" {
		s.command = filepath.Join(s.dir, "timingview.exe") // the suffix is for Windows
		if _, err := output("go", "build", "-o", s.command, "./cmd/timingview"); err != nil {
			return usage{}, err
		}
	}
	return measure(slices.Concat([]string{s.command}, strings.Fields(line), files)...)
}

// runAll records an input and measures each command line on it.
func (s *suite) runAll(in input, lines []string) (f folder, usages []usage, err error) {
	if f, err = s.write(in); err != nil {
		return f, nil, err
	}
	for _, line := range lines {
		files := f.files
		if line == "diff" {
			files = []string{f.path, f.path}
		}
		u, err := s.timingview(line, files...)
		if err != nil {
			return f, nil, err
		}
		usages = append(usages, u)
	}
	return f, usages, nil
}

// commands prints the matrix of every command on every input. Its cells are
// named "command/INPUT/LINE".
func (s *suite) commands() error {
	out := table{title: "Every command", columns: []string{"CPU seconds / peak MB"}}
	const sizeRow, growthRow = "(input, MB)", "(worst cost of 10x the spans)"
	cells := map[[2]string]string{}
	for _, in := range inputs {
		lines := slices.DeleteFunc(slices.Clone(commandLines), func(line string) bool {
			return !s.wants("command", in.name+"/"+line)
		})
		if len(lines) == 0 {
			continue
		}
		f, usages, err := s.runAll(in, lines)
		if err != nil {
			return err
		}
		out.columns = append(out.columns, in.name)
		cells[[2]string{sizeRow, in.name}] = figure(float64(f.bytes) / 1e6)
		for i, line := range lines {
			cells[[2]string{line, in.name}] = usages[i].String()
		}
		if in.spans > 1 {
			if cells[[2]string{growthRow, in.name}], err = s.worstGrowth(in, lines, usages); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Concat([]string{sizeRow}, commandLines, []string{growthRow}) {
		row := []string{name}
		for _, column := range out.columns[1:] {
			row = append(row, cells[[2]string{name, column}])
		}
		if strings.Join(row[1:], "") != "" {
			out.row(row...)
		}
	}
	return nil
}

// worstGrowth names the command whose time grew most from a tenth of the input.
func (s *suite) worstGrowth(in input, lines []string, whole []usage) (string, error) {
	_, tenth, err := s.runAll(in.tenth(), lines)
	var worst float64
	var text string
	for i := range tenth {
		if growth := ratio(whole[i].CPU, tenth[i].CPU); growth > worst {
			worst, text = growth, fmt.Sprintf("%.0fx: %s", growth, strings.Replace(lines[i], "--format ", "", 1))
		}
	}
	return text, err
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
