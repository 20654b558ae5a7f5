package timing_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/input"
	"github.com/timingview/timingview/timing/internal/arch"
	"github.com/timingview/timingview/timing/internal/clock"
)

// A program is one of those in testdata. The test binary will not do, since it links
// cgo, with which the runtime reports no deadlock.
type program struct {
	path    string
	options string // for TIMING_OPTIONS
}

func (p program) with(options string) program { return program{p.path, options} }

func (p program) run(t *testing.T, tracePath string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var out, errs strings.Builder
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Env = append(os.Environ(), "TIMING_TRACE="+tracePath, "TIMING_TRACE_OWNER=", "TIMING_OPTIONS="+p.options)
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

func build(t *testing.T, name string, flags ...string) program {
	p := program{path: filepath.Join(t.TempDir(), name+".exe")}
	out, err := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", p.path}, flags, []string{"./testdata/" + name})...).
		CombinedOutput()
	require.NoError(t, err, string(out))
	return p
}

func TestInAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	p := build(t, "program")

	t.Run("FromEnv is off when unset", func(t *testing.T) {
		reports, stderr := p.reports(t, "", "record", "span")
		require.Equal(t, []report{{reports[0].pid, "", "<nil>"}}, reports)
		require.Empty(t, stderr)
	})

	for pattern, want := range map[string][3]string{
		"trace.bin":    {"trace.PID.bin", "trace.bin", "trace.PID.bin"},
		"runs/":        {"runs/program.exe.PID.bin", "runs/program.exe.PID.bin", "runs/program.exe.PID.bin"},
		"new/%p-t.bin": {"new/PID-t.bin", "new/PID-t.bin", "new/PID-t.bin"},
	} {
		t.Run("FromEnv gives children their own files with "+filepath.Base(pattern), func(t *testing.T) {
			dir := t.TempDir()
			reports, stderr := p.reports(t, dir+"/"+pattern, "spawn")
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
		path := filepath.Join(p.path, "trace.bin") // below a file, which stops root too
		reports, stderr := p.reports(t, path, "record", "span")
		require.Empty(t, reports[0].path)
		require.Contains(t, reports[0].closeErr, path)
		require.Equal(t, "timing: "+reports[0].closeErr+"\n", stderr)
	})

	t.Run("a program with more rights than its caller takes no path from it", func(t *testing.T) {
		// A file that this process had written might be held open by a child that is starting.
		const nobody = 65534
		setgid := program{path: filepath.Join(t.TempDir(), "setgid.exe")}
		if exec.Command("cp", p.path, setgid.path).Run() != nil || os.Chown(setgid.path, -1, nobody) != nil ||
			os.Chmod(setgid.path, 0o710|os.ModeSetgid) != nil {
			t.Skip("only root can make such a program")
		}
		if groups, _, _ := setgid.run(t, "", "groups"); groups != "differ\n" {
			t.Skip("the bit has no effect here")
		}
		path := tracePath(t)
		reports, stderr := setgid.reports(t, path, "record", "span")
		require.Empty(t, reports[0].path)
		require.NoFileExists(t, path)
		require.Equal(t, "timing: TIMING_TRACE is ignored in a setuid or setgid program\n", stderr)
	})

	t.Run("TIMING_OPTIONS steers, and what it cannot is reported", func(t *testing.T) {
		needMappedFiles(t)
		reports, stderr := p.with(" Ring = 1.5MiB, gcstats,,cap=lots,sheduler,pinning=no").reports(t, tracePath(t), "record", "span")
		require.EqualValues(t, 3<<19, size(t, reports[0].path))
		got := fileTree(t, reports[0].path)
		require.NotEmpty(t, got.Gauges)
		for _, refusal := range []string{`"cap=lots" is left out: want a size`, `"sheduler" is left out: the words are`, "takes no value"} {
			require.Contains(t, stderr, refusal)
			require.Contains(t, notes(got), refusal)
		}
		require.Contains(t, reports[0].closeErr, "cap=lots")
	})

	t.Run("options after the first span are honoured or reported", func(t *testing.T) {
		needMappedFiles(t)
		reports, stderr := p.reports(t, tracePath(t), "late")
		require.LessOrEqual(t, size(t, reports[0].path), int64(smallestRing))
		got := fileTree(t, reports[0].path)
		require.Equal(t, map[string]int64{"/init": 1, "/work": 1_000_000}, finishedCounts(got))
		for _, said := range []string{stderr, reports[0].closeErr, notes(got)} {
			require.Contains(t, said, "timing.WithSlowest came after recording had begun")
		}

		reports, stderr = p.with("slowest=work:1,ring=2MiB").reports(t, tracePath(t), "late")
		require.Empty(t, stderr)
		require.EqualValues(t, 2<<20, size(t, reports[0].path))
	})

	t.Run("a sandbox may come at any time", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("only Linux has seccomp")
		}
		reports, stderr := p.reports(t, tracePath(t), "sandbox")
		require.Contains(t, stderr, "cannot count cycles: perf events are not tried under a seccomp filter")
		require.Equal(t, "<nil>", reports[0].closeErr)
		work := fileTree(t, reports[0].path).Find("work")
		require.EqualValues(t, 300_000, work.Count)
		require.Equal(t, !clock.Coarse(), work.HasCPU())
	})

	t.Run("the scheduler lives beside a flight recorder", func(t *testing.T) {
		needMappedFiles(t)
		reports, stderr := p.reports(t, tracePath(t), "flight")
		require.Empty(t, stderr)
		f, err := input.Open(reports[0].path, input.Options{})
		require.NoError(t, err)
		defer f.Close()
		require.Positive(t, fold(t, f).Find("sleep").Measure(labels.BlockedSleep).Total.Int64())
	})

	for _, kind := range []string{"memory", "stream", "file", "ring"} {
		t.Run("a deadlock is reported with "+kind, func(t *testing.T) {
			if !arch.CheapIDs() {
				t.Skip("with the tag purego, hash/maphash reads crypto/rand, whose timer delays the report by a minute")
			}
			_, stderr, err := p.run(t, filepath.Join(t.TempDir(), "trace.bin"), "deadlock", kind)
			require.Error(t, err)
			require.Contains(t, stderr, "all goroutines are asleep - deadlock!")
		})
	}
}

func needMappedFiles(t *testing.T) {
	if !slices.Contains([]string{"linux", "darwin", "freebsd"}, runtime.GOOS) {
		t.Skip("this system streams to its files")
	}
}

func TestTracksPinOnlyWhereThatIsSafe(t *testing.T) {
	t.Parallel()
	needThreadClocks(t)
	for _, flags := range [][]string{{"-ldflags=-s -w"}, {"-ldflags="}}[:scale(1, 2)] {
		p := build(t, "iterpull", flags...)
		for _, mode := range []string{"argument", "inside", "handed over", "apart"} {
			reports, _ := p.reports(t, tracePath(t), mode)
			got := fileTree(t, reports[0].path)
			require.False(t, got.Find("span").HasCPU(), mode)
			require.Contains(t, notes(got), "timing.WithPinning", mode)
		}
		reports, _ := p.with("pinning").reports(t, tracePath(t), "apart")
		require.Equal(t, !clock.Coarse(), fileTree(t, reports[0].path).Find("span").HasCPU())
	}
}

func TestNothingIsRecordedThatNothingCanRead(t *testing.T) {
	t.Parallel()
	p := build(t, "shipped")
	stdout, stderr, err := p.run(t, "")
	require.NoError(t, err, stderr)
	require.Equal(t, "Begin off, Time off\n", stdout)

	path := tracePath(t)
	stdout, stderr, err = p.run(t, path)
	require.NoError(t, err, stderr)
	require.Equal(t, "Begin on, Time on\n", stdout)
	require.Equal(t, map[string]int64{"/begin": 2, "/time": 2}, finishedCounts(fileTree(t, path)))
}

// The recipe of the guide: two packages of one name, and a run that could be cached.
func TestEachPackagesTestsGetAFile(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	sums, err := os.ReadFile("../go.sum")
	require.NoError(t, err)
	const test = `package util
import ("os"; "os/exec"; "testing"; "github.com/timingview/timingview/timing")
func TestMain(m *testing.M) {
	defer timing.FromEnv().Close()
	m.Run()
}
func TestWork(t *testing.T) { t.Chdir(t.TempDir()); timing.Begin("work").End() }
func TestStartsItself(t *testing.T) {
	if os.Getenv("START_ITSELF") != "" && exec.Command(os.Args[0], "-test.run=Work").Run() != nil { t.Fail() }
}`
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, fstest.MapFS{
		"go.mod": {Data: []byte("module example.com/m\ngo 1.26.0\nrequire github.com/timingview/timingview v0.0.0\n" +
			"replace github.com/timingview/timingview => " + strconv.Quote(root) + "\n")},
		"go.sum":              {Data: sums},
		"a/util/util_test.go": {Data: []byte(test)},
		"b/util/util_test.go": {Data: []byte(test)},
	}))
	run := func(trace string) (programs []string) {
		cmd := exec.Command("go", "test", "-mod=mod", "-vet=off", "-count=1", "./...")
		cmd.Dir, cmd.Env = module, append(os.Environ(), "TIMING_TRACE="+trace, "TIMING_TRACE_OWNER=")
		if strings.HasSuffix(trace, "/") {
			cmd.Env = append(cmd.Env, "START_ITSELF=1")
		}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		files, err := filepath.Glob(filepath.Join(module, filepath.Dir(trace), "*.bin"))
		require.NoError(t, err)
		for _, file := range files {
			got := fileTree(t, file)
			require.Equal(t, map[string]int64{"/work": 1}, finishedCounts(got))
			require.Empty(t, got.Notes())
			programs = append(programs, got.Info.Program)
		}
		return programs
	}
	const a, b = "example.com/m/a/util.test", "example.com/m/b/util.test"
	require.Equal(t, []string{a, b}, run("trace.bin"))
	if longRuns {
		require.Equal(t, []string{a, b}, run("traces/"))
		require.Equal(t, []string{a, a, b, b}, run("traces/"))
		started, err := filepath.Glob(filepath.Join(module, "traces", "*", "*.bin"))
		require.NoError(t, err)
		require.Len(t, started, 4, "the processes that the tests started are apart")
	}
}
