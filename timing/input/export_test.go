package input

import (
	"testing"
	"time"
)

// SetLimits shortens the waits for a server until the test ends.
func SetLimits(t *testing.T, silence, download time.Duration) {
	oldSilence, oldDownload := maxSilence, maxDownload
	maxSilence, maxDownload = silence, download
	t.Cleanup(func() { maxSilence, maxDownload = oldSilence, oldDownload })
}
