package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChecksPackagesAndTheirImports(t *testing.T) {
	var out strings.Builder
	output := filepath.Join(t.TempDir(), "trace.bin")
	// The third package is image/color.
	require.NoError(t, run(&out, output, 2, []string{"container/list", "image/color/palette"}))
	assert.Regexp(t, `^typecheck \S+
    plan \S+
        locate \S+ x3
    build \S+
        package \S+ \[concurrent\] x3
            parse \S+ x\d+
            wait for imports \S+ x3
            check \S+ x3
$`, out.String())
	assert.FileExists(t, output)
}

func TestUnknownPackage(t *testing.T) {
	assert.ErrorContains(t, run(io.Discard, "", 2, []string{"./missing"}), "./missing")
}
