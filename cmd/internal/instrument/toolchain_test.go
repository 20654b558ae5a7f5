package instrument

import (
	"errors"
	"testing"

	"github.com/rogpeppe/go-internal/cache"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFailedSelfCheckHoldsForOneBuildAndAPassedOneForAll(t *testing.T) {
	kept, err := cache.Open(t.TempDir())
	require.NoError(t, err)
	judge := func(build string, outcome error) string {
		t.Setenv(buildVariable, build)
		whyNot, err := toolchain{cache: kept}.judgeHooks(func() error { return outcome })
		require.NoError(t, err)
		return whyNot
	}
	full := errors.New("the disk is full")
	assert.Equal(t, "the disk is full", judge("first", full))
	assert.Empty(t, judge("second", nil))
	assert.Equal(t, "the disk is full", judge("first", nil))
	assert.Empty(t, judge("third", full))
}
