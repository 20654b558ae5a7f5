package events_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/timingview/timingview/internal/events"
)

func TestPatterns(t *testing.T) {
	match := events.Matcher("gc", "f(", "operator()", "lua.*", "a|b")
	for _, name := range []string{"gc", "f(", "operator()", "lua\nrun", "a", "b", "a|b"} {
		assert.True(t, match(name), name)
	}
	for _, name := range []string{"gcd", "f", "ab", "my lua", ""} {
		assert.False(t, match(name), name)
	}
}
