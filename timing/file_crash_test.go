//go:build linux || darwin || freebsd

package timing_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing"
	"github.com/timingview/timingview/timing/internal/arch"
)

const fileChildVariable = "TIMINGVIEW_FILE_CHILD"

// fileChild runs TestFileChild in a process of its own.
func fileChild(t *testing.T, role, kind, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFileChild$", "-test.timeout=1h")
	cmd.Env = append(os.Environ(), fileChildVariable+"="+role+" "+kind+" "+path, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// childRoles has those that only some systems can play.
var childRoles = map[string]func(t *testing.T, kind, path string){}

func TestFileChild(t *testing.T) {
	args := strings.SplitN(os.Getenv(fileChildVariable), " ", 3)
	if len(args) < 3 {
		t.Skip("other tests run this as a child process")
	}
	role, kind, path := args[0], args[1], args[2]
	if play := childRoles[role]; play != nil {
		play(t, kind, path)
		return
	}
	switch role {
	case "limited":
		recordPastSizeLimit(t, kind, path)
	case "tmpfs":
		recordOnFullDisk(t, kind, path)
	case "flat":
		recordUnderOneRoot(t, kind, path)
	case "reader":
		readLargeFile(t, path)
	case "busy":
		recordUntilKilled(t, kind, path)
	default:
		recordAndDie(t, role, kind, path)
	}
}

const roundsBeforeDeath = 40_000

func recordAndDie(t *testing.T, how, kind, path string) {
	rec, err := timing.Create(path, fileOptions(kind)...)
	require.NoError(t, err)
	track := rec.Track("vm")
	track.Begin("run")
	mixedSpans(rec, track, roundsBeforeDeath)
	track.Begin("last", labels.String("why", how))
	switch how {
	case "exit":
		os.Exit(3)
	case "panic":
		panic("on purpose")
	}
	require.NoError(t, unix.Kill(os.Getpid(), unix.SIGKILL))
	time.Sleep(time.Minute)
}

func TestEveryEventOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	eachFileKind(t, func(t *testing.T, kind string) {
		for _, how := range []string{"exit", "panic", "kill"} {
			path := tracePath(t)
			require.Error(t, fileChild(t, how, kind, path).Run())
			got := fileTree(t, path)
			for _, at := range [][]string{{"run", "plain"}, {"run", "attrs"}, {"context"}} {
				require.EqualValues(t, roundsBeforeDeath, countAt(got, at...), "%s %v", how, at)
			}
			require.Equal(t, []labels.Note{
				{Text: "the recording was not closed: its program crashed, was killed, or did not call Close"},
				{Text: "spans were still open", Name: "run", Count: 1},
				{Text: "spans were still open", Name: "last", Count: 1},
			}, eventtest.Bare(got.Notes()), how)
		}
	})
}

// tally maps two counters that outlive the process that raises them.
func tally(t *testing.T, path string) []byte {
	file, err := os.OpenFile(path+".tally", os.O_RDWR|os.O_CREATE, 0o600)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(16))
	b, err := unix.Mmap(int(file.Fd()), 0, 16, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	return b
}

// ancestors are more than a chunk restates.
var ancestors = slices.Repeat([]string{"a", "b"}, 10)

func recordUntilKilled(t *testing.T, kind, path string) {
	rec, err := timing.Create(path, fileOptions(kind)...)
	require.NoError(t, err)
	done := tally(t, path)
	track := rec.Track("vm")
	for _, name := range ancestors {
		track.Begin(name)
	}
	ctx, _ := timing.Start(timing.NewContext(context.Background(), rec), "server")
	fmt.Println("ready")
	go func() {
		for n := uint64(1); ; n++ {
			_, s := timing.Start(ctx, fmt.Sprint("request ", n%400), labels.Int64("n", int64(n)))
			if n%5000 == 0 {
				s.Subtree() // of an open span, which seals its chunk
			}
			s.End()
			arch.Publish64((*[8]byte)(done[8:]), n)
		}
	}()
	for n := uint64(1); ; n++ {
		track.Begin("work").End()
		arch.Publish64((*[8]byte)(done), n)
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	eachFileKind(t, func(t *testing.T, kind string) {
		random := rand.New(rand.NewPCG(1, 2))
		path := tracePath(t)
		for range scale(4, 200) {
			cmd := fileChild(t, "busy", kind, path)
			out, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			require.Equal(t, "ready\n", line)
			time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
			require.NoError(t, cmd.Process.Kill())
			require.ErrorContains(t, cmd.Wait(), "killed")
			requireAcknowledged(t, path)
			require.NoError(t, os.Remove(path))
			require.NoError(t, os.Remove(path+".tally"))
		}
	})
}

// requireAcknowledged allows each goroutine the one span that it was killed in.
func requireAcknowledged(t *testing.T, path string) {
	done, err := os.ReadFile(path + ".tally")
	require.NoError(t, err)
	got := fileTree(t, path)
	requireOnlyNotes(t, got, "was not closed", "still open")
	for depth := range ancestors {
		require.EqualValues(t, 1, got.Find(ancestors[:depth+1]...).Flagged(labels.Open))
	}
	require.EqualValues(t, 1, got.Find("server").Flagged(labels.Open))
	var requests int64
	for _, n := range got.Find("server").Children() {
		requests += n.Count
	}
	work := countAt(got, append(slices.Clone(ancestors), "work")...)
	require.Contains(t, []int64{0, 1}, work-int64(binary.LittleEndian.Uint64(done)))
	require.Contains(t, []int64{0, 1}, requests-int64(binary.LittleEndian.Uint64(done[8:])))
	require.Equal(t, work+requests+int64(len(ancestors))+1, countAll(got), "no span is elsewhere")
}
