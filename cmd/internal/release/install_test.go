package main

import (
	"debug/buildinfo"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

// publish commits the working tree to a new repository as the given version. It
// returns the environment of a user with an empty module cache, for whom that
// repository stands for the project's own, and nothing is on the network.
func publish(t *testing.T, version string) []string {
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	repository, home := t.TempDir(), t.TempDir()
	env := []string{
		"GIT_CONFIG_GLOBAL=" + filepath.Join(home, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
	}
	git := func(args ...string) {
		place{root, env}.run(t, "git", append([]string{"--git-dir", repository}, args...)...)
	}
	git("init", "--bare")
	git("config", "--global", "user.name", "test")
	git("config", "--global", "user.email", "test@example.com")
	git("config", "--global", "url."+fileURL(repository)+".insteadOf", "https://"+module)
	git("--work-tree", root, "add", "--all")
	git("--work-tree", root, "commit", "--message", version)
	git("tag", version)

	// The dependencies come from the files that this machine's own cache was filled from.
	place{}.run(t, "go", "mod", "download")
	cache := strings.TrimSpace(place{}.run(t, "go", "env", "GOMODCACHE"))
	return append(env,
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off", "GOWORK=off",
		"GOPROXY="+fileURL(filepath.Join(cache, "cache", "download")),
		"GOMODCACHE="+filepath.Join(home, "modules"),
		// With these, what the archive's test compiled serves here too.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw")
}

// fromReadme returns what the README tells people to "go install" or "go get".
func fromReadme(t *testing.T, verb string) string {
	readme, err := os.ReadFile("../../../README.md")
	require.NoError(t, err)
	m := regexp.MustCompile("go " + verb + " (" + regexp.QuoteMeta(module) + `\S*)`).FindSubmatch(readme)
	require.NotNil(t, m, "the README has no go %s", verb)
	return string(m[1])
}

func TestInstallFromGit(t *testing.T) {
	if os.Getenv("TIMINGVIEW_CI") == "" {
		t.Skip("unpacks every dependency; set TIMINGVIEW_CI=1")
	}
	bin := t.TempDir()
	user := place{t.TempDir(), append(publish(t, "v0.9.1"), "GOBIN="+bin)}
	user.run(t, "go", "install", fromReadme(t, "install"))

	require.NoError(t, os.CopyFS(user.dir, os.DirFS("testdata/timed")))
	user.run(t, "go", "mod", "init", "example.com/timed")
	user.run(t, "go", "get", fromReadme(t, "get"))
	user.run(t, "go", "install", ".")

	checkMainJob(t, filepath.Join(bin, "timed"), filepath.Join(bin, "timingview"), "v0.9.1")
	checkRun(t, filepath.Join(bin, "timingview"))
}

func TestLibraryIsSmall(t *testing.T) {
	need(t, "go")
	info, err := buildinfo.ReadFile(buildProgram(t, "timed"))
	require.NoError(t, err)
	for _, linked := range info.Deps {
		assert.Equal(t, "golang.org/x/sys", linked.Path)
	}

	size := func(name, ldflags string) int64 {
		stat, err := os.Stat(buildProgram(t, name, "-ldflags="+ldflags))
		require.NoError(t, err)
		return stat.Size()
	}
	for _, c := range []struct {
		base, ldflags string
		limit         int64
	}{{"hello", "-s -w", 2_000_000}, {"hello", "", 3_000_000}} {
		growth := size("timed", c.ldflags) - size(c.base, c.ldflags)
		t.Logf("with -ldflags=%q, timing and pretty add %d bytes to %s", c.ldflags, growth, c.base)
		assert.Less(t, growth, c.limit)
	}
}
