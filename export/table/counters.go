package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/timingview/timingview/internal/report"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/pretty"
	"github.com/timingview/timingview/timing/tree"
)

// AppendCounters adds one compiled unit's [pretty.Counters] table to a running
// file, under the line "== unit ==". It makes the file if there is none. The
// table goes in one write, so that compilers may share the file.
func AppendCounters(path, unit string, t *tree.Tree, total string, opts ...pretty.Option) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "== %s ==\n", pretty.Text(unit))
	if err := pretty.Counters(&b, t, total, opts...); err != nil {
		return err
	}
	b.WriteByte('\n')
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(b.Bytes())
	return errors.Join(err, f.Close())
}

// WriteCounters replaces a file with a "name:value" line for each label of t
// that was timed.
// The value, after the last colon, is the label's wall time in nanoseconds.
func WriteCounters(path string, t *tree.Tree) error {
	var b []byte
	for _, row := range t.Flat() {
		if wall := report.Total(&row.Stats, labels.Wall); wall.Known {
			b = fmt.Appendf(b, "%s:%v\n", pretty.Text(row.Name), wall.Sum)
		}
	}
	return os.WriteFile(path, b, 0o666)
}
