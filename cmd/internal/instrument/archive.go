package instrument

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A compiled package is an ar archive. Its first member is what importers read, and
// ends in a fingerprint. The linker refuses a package whose fingerprint is not the
// one that its importers saw.
const (
	firstSizeAt     = 8 + 48
	firstMemberAt   = 8 + 60
	fingerprintSize = 8
	endOfExports    = "\n$$\n"
)

func readFingerprint(path string) ([]byte, error) {
	archive, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var digits [10]byte
	if _, err := archive.ReadAt(digits[:], firstSizeAt); err != nil {
		return nil, err
	}
	size, _ := strconv.ParseInt(strings.TrimSpace(string(digits[:])), 10, 64)
	tail := make([]byte, fingerprintSize+len(endOfExports))
	_, err = archive.ReadAt(tail, firstMemberAt+size-int64(len(tail)))
	fingerprint, ok := bytes.CutSuffix(tail, []byte(endOfExports))
	if err != nil || !ok {
		return nil, errors.New("this release of Go compiles packages to a format that timingview does not know")
	}
	return fingerprint, nil
}

// copyWithFingerprint copies an archive, and gives the copy the fingerprint of a model.
func copyWithFingerprint(to, from, model string) error {
	old, oldErr := readFingerprint(from)
	wanted, wantedErr := readFingerprint(model)
	archive, err := os.ReadFile(from)
	if err := cmp.Or(oldErr, wantedErr, err); err != nil {
		return err
	}
	return writeFile(to, bytes.ReplaceAll(archive, old, wanted))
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
