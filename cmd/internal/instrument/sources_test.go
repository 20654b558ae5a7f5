package instrument

import (
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview"
)

func TestTheWholeRecorderIsEmbedded(t *testing.T) {
	const files = `{{if not .Standard}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range .SFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`
	for _, goos := range []string{"linux", "darwin", "freebsd", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-tags", injectedTag, "-f", files, recorderPath)
		cmd.Env = append(cmd.Environ(), "GOOS="+goos, "GOARCH=amd64")
		listing, err := output(cmd)
		require.NoError(t, err)
		require.Contains(t, listing, "/labels/")
		for _, file := range strings.Fields(listing) {
			_, err := fs.Stat(timingview.Sources, strings.TrimPrefix(file, module+"/"))
			assert.NoError(t, err, "on %s; see sources.go at the top of the module", goos)
		}
	}
}
