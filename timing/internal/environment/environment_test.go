package environment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRunsWithOneProcessIDKeepTheirFiles(t *testing.T) {
	t.Setenv(traceVariable, "")
	folder := t.TempDir()
	for _, want := range []string{"app.7.bin", "app.2.7.bin", "app.3.7.bin"} {
		path := inFolder(folder, "app", "7")
		require.Equal(t, filepath.Join(folder, want), path)
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
}
