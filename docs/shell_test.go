//go:build unix

package docs

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// notRun gives the commands that are left out, each with its reason.
var notRun = map[string]string{
	`^go test \./\.\.\.`:                 "it runs this test",
	`^(bash )?\.ci/run`:                  "it runs this test",
	`^(go|timingview) test .*-bench`:     "it takes minutes, and a quiet machine",
	`^TIMINGVIEW_(SOAK|TRIAL|ACCURACY)=`: "it takes minutes, and a quiet machine",
	`^go run \./cmd/internal/release`:    "it compiles for six systems; its own tests build two",
	`^go (install .*@latest|get )`:       "it needs the network; TestInstallFromGit runs it offline",
}

// standIns gives a script that makes each file that a console block may take for granted.
var standIns = map[string]string{
	"old.bin":         "cp trace.bin old.bin",
	"new.bin":         "cp trace.bin new.bin",
	"old":             "mkdir old; cp trace.bin old/1.bin; cp trace.bin old/2.bin",
	"new":             "mkdir new; cp trace.bin new/1.bin; cp trace.bin new/2.bin",
	"containers.json": `echo '[{"ph":"X","name":"InstantiateClass","ts":0,"dur":9,"args":{"detail":"T"}}]' > containers.json`,
}

var profileWindow = regexp.MustCompile(`(seconds[ =])\d+`)

func TestShellBlocks(t *testing.T) {
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("builds the module again in a copy; set TIMINGVIEW_CI=1")
	}
	need(t, "bash")
	bin := t.TempDir()
	output(t, "go", "build", "-o", bin, "./cmd/timingview", "./examples/lua", "golang.org/x/perf/cmd/benchstat")
	dir := copyRepository(t)
	for _, p := range readPages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.commands() != nil }) {
			continue
		}
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			s := newShell(t, dir, bin)
			for _, b := range p.blocks {
				s.runBlock(b)
			}
		})
	}
}

// A shell runs one page's commands in a copy of the repository.
type shell struct {
	t     *testing.T
	dir   string
	env   []string
	ports *ports
}

// copyRepository makes the one copy that the pages take turns in. The go command would
// compile the module again for each other folder.
func copyRepository(t *testing.T) (dir string) {
	dir = t.TempDir()
	entries, err := os.ReadDir(root)
	require.NoError(t, err)
	for _, e := range entries {
		from, to := filepath.Join(root, e.Name()), filepath.Join(dir, e.Name())
		switch name := e.Name(); {
		case name == "go.mod" || name == "go.sum" || filepath.Ext(name) == ".go":
			data, err := os.ReadFile(from)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(to, data, 0o600))
		case e.IsDir() && name[0] != '.' && name != "dist":
			require.NoError(t, os.CopyFS(to, os.DirFS(from)))
		}
	}
	return dir
}

// removeNewFiles takes away, at the end of the test, what it has left in a folder.
func removeNewFiles(t *testing.T, dir string) {
	list := func() []string {
		names, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		return names
	}
	before := list()
	t.Cleanup(func() {
		for _, name := range list() {
			if !slices.Contains(before, name) {
				assert.NoError(t, os.RemoveAll(name))
			}
		}
	})
}

func newShell(t *testing.T, dir, bin string) *shell {
	s := &shell{t: t, dir: dir, ports: openPorts(t)}
	removeNewFiles(t, dir)
	// The settings of whoever runs the test must not steer a trace anywhere.
	s.env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OTEL_") || strings.HasPrefix(v, "TIMING_")
	})
	installed := t.TempDir()
	s.env = append(s.env, "PATH="+installed+":"+bin+":"+os.Getenv("PATH"),
		"GOBIN="+installed, "PPROF_TMPDIR="+t.TempDir())
	s.run("setup", "lua -o trace.bin")
	return s
}

func (s *shell) runBlock(b block) {
	if b.language == "console" {
		for name, script := range standIns {
			if _, err := os.Stat(filepath.Join(s.dir, name)); err != nil {
				s.run("setup", script)
				defer os.RemoveAll(filepath.Join(s.dir, name))
			}
		}
	}
	// Lines gather into one script, so that loops and variables work, up to one that serves.
	var script []string
	flush := func() {
		if script != nil {
			s.run(b.place, strings.Join(script, "\n"))
		}
		script = nil
	}
	for _, line := range b.commands() {
		line = strings.TrimSpace(line)
		switch reason := reasonToSkip(line); {
		case reason != "":
			s.t.Logf("%s: not running %q: %s", b.place, line, reason)
		case strings.HasPrefix(line, "jaeger "):
			flush()
			s.startJaeger(b.place, line)
		case strings.HasPrefix(line, "timingview web "):
			flush()
			s.browse(b.place, line)
		default:
			script = append(script, profileWindow.ReplaceAllString(line, "${1}1"))
		}
	}
	flush()
}

func reasonToSkip(line string) string {
	for pattern, reason := range notRun {
		if regexp.MustCompile(pattern).MatchString(line) {
			return reason
		}
	}
	return ""
}

// command prepares a script. All that it starts is killed when its time is up, or the test's.
func (s *shell) command(place, script string) (*exec.Cmd, *bytes.Buffer) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-eu", "-o", "pipefail", "-c", s.ports.rewrite(place, script))
	stderr := new(bytes.Buffer)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, slices.Concat(s.env, s.ports.env()), stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd, stderr
}

func (s *shell) run(place, script string) {
	cmd, stderr := s.command(place, script)
	cmd.Stdout = stderr
	require.NoError(s.t, cmd.Run(), "%s\n%s\n%s", place, script, stderr)
}

// browse runs "timingview web" until it has served its page, and interrupts it.
func (s *shell) browse(place, line string) {
	cmd, stderr := s.command(place, "exec "+line)
	stdout, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	defer func() {
		_ = cmd.Process.Signal(os.Interrupt)
		assert.NoError(s.t, cmd.Wait(), "%s\n%s\n%s", place, line, stderr)
	}()
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(s.t, err)
	reply, err := http.Get(strings.TrimSpace(address))
	require.NoError(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	assert.Equal(s.t, http.StatusOK, reply.StatusCode)
	assert.Contains(s.t, string(body), "<script")
}

// startJaeger leaves Jaeger running for the rest of the page.
func (s *shell) startJaeger(place, line string) {
	require.NotEmpty(s.t, os.Getenv("TIMINGVIEW_JAEGER"), "TIMINGVIEW_JAEGER is not set")
	require.Contains(s.t, line, "docs/jaeger.yaml", "%s: any other configuration opens ports of its own", place)
	addresses := s.ports.leaveToJaeger()
	arguments, _, _ := strings.Cut(strings.TrimPrefix(line, "jaeger "), "&")
	cmd, stderr := s.command(place, `exec "$TIMINGVIEW_JAEGER" `+arguments)
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if _ = cmd.Wait(); s.t.Failed() {
			s.t.Log(stderr)
		}
	})
	for _, address := range addresses {
		require.Eventually(s.t, func() bool { return listens(address) }, time.Minute, 20*time.Millisecond, place)
	}
}
