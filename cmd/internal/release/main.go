// Release builds an archive of the timingview command for each supported system,
// and a file of their checksums. From the root of the repository:
//
//	go run ./cmd/internal/release v1.2.3
//
// The same sources and Go version give the same bytes.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const supported = "linux/amd64,linux/arm64,linux/386,darwin/arm64,windows/amd64,freebsd/amd64"

var (
	versionForm  = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
	platformForm = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9]+$`)
)

func main() {
	log.SetFlags(0)
	dir := flag.String("o", "dist", "the `folder` to write in")
	platforms := flag.String("platforms", supported, "a `list` of GOOS/GOARCH")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: release [-o FOLDER] [-platforms LIST] VERSION")
	}
	if err := release(flag.Arg(0), strings.Split(*platforms, ","), *dir, os.Stdout); err != nil {
		log.Fatal("release: ", err)
	}
}

// release prints the name of each file as it writes it. The checksums come last,
// so a release that has them is whole.
func release(version string, platforms []string, dir string, stdout io.Writer) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("%q is not a version such as v1.2.3 or v1.2.3-rc.1", version)
	}
	for _, platform := range platforms {
		if !platformForm.MatchString(platform) {
			return fmt.Errorf("%q is not a platform such as linux/amd64", platform)
		}
	}
	sumsName := "timingview_" + version + "_checksums.txt"
	if err := os.Remove(filepath.Join(dir, sumsName)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(name string, data []byte) error {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
		_, err := fmt.Fprintln(stdout, path)
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		name, data, err := target{version, goos, goarch}.archive()
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := write(name, data); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return write(sumsName, sums)
}
