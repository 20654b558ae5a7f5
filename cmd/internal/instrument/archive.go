package instrument

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A compiled package is an ar archive. Its first member is what importers read, and
// ends in a fingerprint. The linker refuses a package whose fingerprint is not the
// one that its importers saw, unless they saw zeros.
const (
	firstSizeAt     = 8 + 48
	firstMemberAt   = 8 + 60
	fingerprintSize = 8
	endOfExports    = "\n$$\n"
)

// findFingerprint returns an archive's fingerprint and its offset.
func findFingerprint(archive io.ReaderAt) (fingerprint string, offset int64, err error) {
	var digits [10]byte
	if _, err := archive.ReadAt(digits[:], firstSizeAt); err != nil {
		return "", 0, err
	}
	size, _ := strconv.ParseInt(strings.TrimSpace(string(digits[:])), 10, 64)
	var tail [fingerprintSize + len(endOfExports)]byte
	offset = firstMemberAt + size - int64(len(tail))
	_, err = archive.ReadAt(tail[:], offset)
	fingerprint, ok := strings.CutSuffix(string(tail[:]), endOfExports)
	if err != nil || !ok {
		return "", 0, errors.New("this release of Go compiles packages to a format that timingview does not know")
	}
	return fingerprint, offset, nil
}

func readFingerprint(path string) (string, error) {
	archive, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	fingerprint, _, err := findFingerprint(archive)
	return fingerprint, err
}

// appendMember adds an object file to an archive.
func appendMember(archive []byte, name string, object []byte) []byte {
	archive = fmt.Appendf(archive, "%-16.16s%-12d%-6d%-6d%-8o%-10d`\n", name, 0, 0, 0, 0o644, len(object))
	archive = append(archive, object...)
	if len(object)%2 != 0 {
		archive = append(archive, 0)
	}
	return archive
}

// readImports reads a tool's -importcfg, and returns its archives by import path.
func readImports(path string) (map[string]string, error) {
	config, err := os.ReadFile(path)
	archives := map[string]string{}
	for line := range strings.SplitSeq(string(config), "\n") {
		if entry, ok := strings.CutPrefix(line, "packagefile "); ok {
			importPath, archive, _ := strings.Cut(entry, "=")
			archives[importPath] = archive
		}
	}
	return archives, err
}

func formatImports(archives map[string]string) (config []byte) {
	for _, importPath := range slices.Sorted(maps.Keys(archives)) {
		config = fmt.Appendf(config, "\npackagefile %s=%s\n", importPath, archives[importPath])
	}
	return config
}
