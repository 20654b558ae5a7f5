package instrument

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/cache"

	"github.com/timingview/timingview/cmd/internal/child"
)

// A Build is what a user asks for.
type Build struct {
	Packages []string
	Funcs    []string // patterns
	GoFlags  []string
	// Temporary says that no debugger will see the program, so that it can be linked
	// without symbols, and sooner, as by "go run".
	Temporary bool

	tests     bool
	testFlags []string // build flags may be among them
}

// buildVariable tells the steps of one build from those of another. It is not set
// where a user wrote the flag -toolexec.
const buildVariable = "TIMINGVIEW_BUILD"

// buildingCommand returns a go command that builds.
func buildingCommand(args ...[]string) *exec.Cmd {
	cmd := exec.Command("go", slices.Concat(args...)...)
	cmd.Env = append(cmd.Environ(), buildVariable+"="+rand.Text())
	return cmd
}

// toolexecFlag returns the flag that makes the go command run its tools through us.
func toolexecFlag(o Options) (string, error) {
	args := []string{"toolexec", "--plan=" + o.Plan}
	for _, pattern := range o.Funcs {
		args = append(args, "--funcs="+pattern)
	}
	command, err := selfCommand(args...)
	return "-toolexec=" + command, err
}

// selfCommand returns this program with arguments, as the value of such a flag of
// the go command as -exec. Those have quotes, but no escapes.
func selfCommand(args ...string) (string, error) {
	self, err := os.Executable()
	words := append([]string{self}, args...)
	for i, word := range words {
		quote := `'`
		if strings.Contains(word, quote) {
			quote = `"`
		}
		if strings.Contains(word, quote) {
			return "", fmt.Errorf("the go command cannot be given a word with both kinds of quote: %s", word)
		}
		words[i] = quote + word + quote
	}
	return strings.Join(words, " "), err
}

// goEnv returns the user's GOFLAGS and the folder of the build cache.
func goEnv() (goflags, cacheDir string, err error) {
	values, err := output(exec.Command("go", "env", "GOFLAGS", "GOCACHE"))
	goflags, cacheDir, _ = strings.Cut(values, "\n")
	return goflags, strings.TrimSpace(cacheDir), err
}

// Make builds the program, to a file or into a folder. The go command prints to log.
func (b Build) Make(binary string, log io.Writer) error {
	goflags, cacheDir, err := goEnv()
	if err != nil {
		return err
	}
	plans, err := cache.Open(cacheDir)
	if err != nil {
		// The go command has yet to make the cache, or will say why it cannot.
		flags, err := b.plan(goflags)
		if err != nil {
			return err
		}
		return b.goBuild(binary, flags, log)
	}
	here, _ := os.Getwd() // a wrong key costs only time
	name := key("plan", here, goflags, b)

	// Planning takes as long as a build with little to do, and seldom changes its
	// answer. So the last plan is tried meanwhile.
	var (
		planning sync.WaitGroup
		flags    []string
		planErr  error
	)
	planning.Go(func() { flags, planErr = b.plan(goflags) })
	var trialLog bytes.Buffer
	var trialErr error
	last, _, _ := plans.GetBytes(name)
	if last != nil {
		trialErr = b.goBuild(binary, strings.Split(string(last), "\n"), &trialLog)
	}
	planning.Wait()
	if planErr != nil {
		return planErr
	}
	plan := []byte(strings.Join(flags, "\n"))
	if bytes.Equal(plan, last) {
		_, err := trialLog.WriteTo(log)
		return errors.Join(trialErr, err)
	}
	_ = plans.PutBytes(name, plan)
	return b.goBuild(binary, flags, log)
}

func (b Build) goBuild(binary string, flags []string, log io.Writer) error {
	cmd := buildingCommand([]string{"build", "-o", binary}, flags, b.Packages)
	cmd.Stdout, cmd.Stderr = log, log
	end, err := child.Run(cmd)
	if err == nil && end.Code != 0 {
		return errors.New("the build failed")
	}
	return err
}

// Test returns the go command that tests the packages. To run a test, it starts this
// program with the arguments in runner, and then the test's command line.
func (b Build) Test(testFlags, runner []string) (*exec.Cmd, error) {
	b.tests, b.testFlags = true, testFlags
	goflags, _, err := goEnv()
	if err != nil {
		return nil, err
	}
	flags, err := b.plan(goflags)
	if err != nil {
		return nil, err
	}
	self, err := selfCommand(runner...)
	// A cached result would leave no trace.
	return buildingCommand([]string{"test", "-count=1", "-exec", self}, flags, b.Packages, testFlags), err
}
