package timing_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/timing/internal/arch"
)

// A program is testdata/program. The test binary will not do, since it links
// cgo, with which the runtime reports no deadlock.
type program string

func (p program) run(t *testing.T, tracePath string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var out, errs strings.Builder
	cmd := exec.CommandContext(ctx, string(p), args...)
	cmd.Env = append(os.Environ(), "TIMING_TRACE="+tracePath, "TIMING_TRACE_OWNER=")
	cmd.Stdout, cmd.Stderr = &out, &errs
	err = cmd.Run()
	return out.String(), errs.String(), err
}

type report struct{ pid, path, closeErr string }

func (p program) reports(t *testing.T, tracePath string, args ...string) (reports []report, stderr string) {
	t.Helper()
	stdout, stderr, err := p.run(t, tracePath, args...)
	require.NoError(t, err, stderr)
	for line := range strings.Lines(stdout) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		reports = append(reports, report{fields[0], fields[1], fields[2]})
	}
	return reports, stderr
}

func TestInAProcessOfItsOwn(t *testing.T) {
	p := program(filepath.Join(t.TempDir(), "program.exe"))
	out, err := exec.Command("go", "build", "-o", string(p), "./testdata/program").CombinedOutput()
	require.NoError(t, err, string(out))

	t.Run("FromEnv is off when unset", func(t *testing.T) {
		reports, stderr := p.reports(t, "", "record", "span")
		require.Equal(t, []report{{reports[0].pid, "", "<nil>"}}, reports)
		require.Empty(t, stderr)
	})

	for pattern, want := range map[string][3]string{
		"trace.bin":    {"trace.PID.bin", "trace.bin", "trace.PID.bin"},
		"new/%p-t.bin": {"new/PID-t.bin", "new/PID-t.bin", "new/PID-t.bin"},
	} {
		t.Run("FromEnv gives children their own files with "+filepath.Base(pattern), func(t *testing.T) {
			dir := t.TempDir()
			reports, stderr := p.reports(t, filepath.Join(dir, pattern), "spawn")
			require.Empty(t, stderr)
			require.Len(t, reports, 3)
			for i, name := range []string{"during", "parent", "after"} {
				r := reports[i]
				require.Equal(t, report{r.pid, filepath.Join(dir, strings.ReplaceAll(want[i], "PID", r.pid)), "<nil>"}, r)
				require.Equal(t, map[string]int64{"/" + name: 1}, finishedCounts(fold(t, read(t, r.path))))
			}
		})
	}

	t.Run("FromEnv survives an unwritable path", func(t *testing.T) {
		path := filepath.Join(string(p), "trace.bin") // below a file, which stops root too
		reports, stderr := p.reports(t, path, "record", "span")
		require.Empty(t, reports[0].path)
		require.Contains(t, reports[0].closeErr, path)
		require.Equal(t, "timing: "+reports[0].closeErr+"; recording in memory\n", stderr)
	})

	for _, kind := range []string{"memory", "stream", "file", "ring"} {
		t.Run("a deadlock is reported with "+kind, func(t *testing.T) {
			if !arch.HasG {
				t.Skip("with the tag purego, hash/maphash reads crypto/rand, whose timer delays the report by a minute")
			}
			_, stderr, err := p.run(t, filepath.Join(t.TempDir(), "trace.bin"), "deadlock", kind)
			require.Error(t, err)
			require.Contains(t, stderr, "all goroutines are asleep - deadlock!")
		})
	}
}
