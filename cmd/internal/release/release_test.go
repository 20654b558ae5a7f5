package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestArchiveRunsOutsideTheCheckout(t *testing.T) {
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("compiles everything with the release's flags; set TIMINGVIEW_CI=1")
	}
	need(t, "go", "tar")
	dist := t.TempDir()
	var printed bytes.Buffer
	require.NoError(t, release("v1.2.3-rc.1", []string{runtime.GOOS + "/" + runtime.GOARCH}, dist, &printed))

	host := target{"v1.2.3-rc.1", runtime.GOOS, runtime.GOARCH}
	name, again, err := host.archive()
	require.NoError(t, err)
	archive, sumsFile := filepath.Join(dist, name), filepath.Join(dist, "timingview_v1.2.3-rc.1_checksums.txt")
	assert.Equal(t, archive+"\n"+sumsFile+"\n", printed.String())
	data, err := os.ReadFile(archive)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, again), "a second build gave other bytes")
	sums, err := os.ReadFile(sumsFile)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name), string(sums))

	place{dir: dist}.run(t, "tar", "-xf", name)
	folder := filepath.Join(dist, "timingview_v1.2.3-rc.1_"+runtime.GOOS+"_"+runtime.GOARCH)
	binary := filepath.Join(folder, host.program())
	checkMainJob(t, buildProgram(t, "timed"), binary, "v1.2.3-rc.1")
	checkRun(t, binary)

	for _, file := range []string{"CHANGELOG.md", "docs/commands.md", "docs/jaeger.yaml", "third_party/go/LICENSE"} {
		assert.FileExists(t, filepath.Join(folder, file))
	}
	info, err := buildinfo.ReadFile(binary)
	require.NoError(t, err)
	assert.Contains(t, info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
	for _, linked := range info.Deps {
		assert.DirExists(t, filepath.Join(folder, "third_party", linked.Path), "no licence text")
	}
}

func TestWindowsGetsAZip(t *testing.T) {
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("compiles for another system; set TIMINGVIEW_CI=1")
	}
	name, data, err := target{"v1.2.3", "windows", "amd64"}.archive()
	require.NoError(t, err)
	assert.Equal(t, "timingview_v1.2.3_windows_amd64.zip", name)
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	binary, err := fs.ReadFile(files, "timingview_v1.2.3_windows_amd64/timingview.exe")
	require.NoError(t, err)
	info, err := buildinfo.Read(bytes.NewReader(binary))
	require.NoError(t, err)
	assert.Contains(t, info.Settings, debug.BuildSetting{Key: "GOOS", Value: "windows"})
}

func TestBadArguments(t *testing.T) {
	dist := filepath.Join(t.TempDir(), "dist")
	for _, version := range []string{"", "1.2.3", "v1.2", "v1.2.3 beta", "v1.2.3/4"} {
		assert.ErrorContains(t, release(version, []string{"linux/amd64"}, dist, io.Discard), "not a version")
	}
	for _, platform := range []string{"", "linux", "linux/"} {
		assert.ErrorContains(t, release("v1.2.3", []string{platform}, dist, io.Discard), "not a platform")
	}
	assert.NoDirExists(t, dist)
}

func TestFailedReleaseHasNoChecksums(t *testing.T) {
	need(t, "go")
	dist := t.TempDir()
	stale := filepath.Join(dist, "timingview_v1.2.3_checksums.txt")
	require.NoError(t, os.WriteFile(stale, nil, 0o600))
	assert.ErrorContains(t, release("v1.2.3", []string{"linux/z80"}, dist, io.Discard), "unsupported GOOS/GOARCH")
	assert.NoFileExists(t, stale)
}
