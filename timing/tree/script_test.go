package tree_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/events"
	"github.com/timingview/timingview/internal/eventtest"
	"github.com/timingview/timingview/labels"
	"github.com/timingview/timingview/timing/tree"
)

// source makes a trace with a track for each script, each starting at time 0.
// In a script "name(" begins a span, ")" ends one, "!name" is a mark, and a
// number is time that passes. A span's CPU time is half its wall time, and its
// cycles are three times that. A script that opens with "a/b:" is a track under
// that path.
func source(scripts ...string) *events.Log {
	log := events.NewLog(labels.Info{})
	paths := log.Info().Paths
	var id labels.SpanID
	for i, script := range scripts {
		stack := events.Stack{Track: &labels.Track{ID: uint64(i + 1)}}
		under := []labels.PathID{labels.Root}
		var now int64
		for word := range strings.FieldsSeq(script) {
			last := len(under) - 1
			passed, err := strconv.ParseInt(word, 10, 64)
			switch name := word[:len(word)-1]; {
			case err == nil:
				now += passed
			case word == ")":
				wall := now - stack.Top().Start
				stack.Measure(labels.Cycles, 3*wall)
				log.End(stack.Pop(now, wall/2))
				under = under[:last]
			case word[0] == '!':
				log.Event(eventtest.Mark(stack.Track, 0, word[1:], now))
			case strings.HasSuffix(word, ":"):
				stack.Parent, stack.Root = 1, 1
				for name := range strings.SplitSeq(name, "/") {
					under[0] = paths.Child(under[0], name)
				}
			default:
				id++
				under = append(under, paths.Child(under[last], name))
				log.Begin(stack.Push(id, under[last+1], now))
			}
		}
	}
	return log
}

func treeOf(t *testing.T, src labels.Source) *tree.Tree {
	tr, err := tree.Of(src)
	require.NoError(t, err)
	return tr
}

func fold(t *testing.T, scripts ...string) *tree.Tree { return treeOf(t, source(scripts...)) }

func describe(name string, s *labels.Stats) string {
	return fmt.Sprintf("%s x%d %d self %d", name, s.Count, s.Wall, s.Self)
}

func lines(tr *tree.Tree) (all []string) {
	for n := range tr.All() {
		all = append(all, describe(strings.Join(n.Path(), "/"), &n.Stats))
	}
	return all
}

// randomScript nests spans of three names, so that recursion is common.
func randomScript(rng *rand.Rand) string {
	var words []string
	depth := 0
	for range rng.IntN(80) {
		if depth > 0 && rng.IntN(2) == 0 {
			words, depth = append(words, ")"), depth-1
		} else {
			words, depth = append(words, string(rune('a'+rng.IntN(3)))+"("), depth+1
		}
		words = append(words, strconv.Itoa(2*rng.IntN(50)))
	}
	return strings.Join(words, " ") + strings.Repeat(" )", depth)
}
