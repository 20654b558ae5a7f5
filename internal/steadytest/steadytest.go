// Package steadytest keeps tests that meet the real machine from failing by chance.
package steadytest

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tries = 6

// Retry is for a claim about real time that one stall of the machine can make false. It
// fails only if the claim is false in each of several tries, as it is after a real fault.
// What must hold every time is for the trial to assert on t itself.
func Retry(t testing.TB, trial func(claim *assert.Assertions, try int)) {
	t.Helper()
	var failed failures
	for try := range tries {
		failed = nil
		trial(assert.New(&failed), try)
		if failed == nil || t.Failed() {
			return
		}
		t.Logf("try %d: %s", try+1, strings.Join(failed, ""))
	}
	t.Errorf("all %d tries failed", tries)
}

type failures []string

func (f *failures) Errorf(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// FreePort returns an address of loopback where nothing listens, for a server that the
// test starts. A closed connection lingers on it, so for a minute the system gives it
// only to a program that asks for it by number.
func FreePort(t testing.TB) *net.TCPAddr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	server, err := listener.Accept()
	require.NoError(t, err)
	// The end that closes first is the one that lingers.
	require.NoError(t, server.Close())
	_, err = io.ReadAll(client)
	require.NoError(t, err)
	return listener.Addr().(*net.TCPAddr)
}
