package labels_test

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/labels"
)

func TestPathsAreFoundWhileTheTableGrows(t *testing.T) {
	const names = 20_000
	paths := labels.NewPaths()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range names {
				name := strconv.Itoa(i)
				if id := paths.Child(labels.PathID(i/3), name); int(id) != i+1 || paths.Name(id) != name {
					t.Errorf("%s got id %d, which is named %s", name, id, paths.Name(id))
					return
				}
			}
		})
	}
	wg.Wait()
	assert.Equal(t, names+1, paths.Len())
}

// The sizes lie on both sides of where a histogram turns its values into buckets.
func TestMergedHistogramsEqualOneOfAllTheValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var whole, merged labels.Stats
		for range 3 {
			var part labels.Stats
			for range random.IntN(1 << random.IntN(10)) {
				span := &labels.Span{Wall: random.Int64N(1 << random.IntN(40)), Iterations: 1 + random.Int64N(6)/5*2}
				part.Add(span)
				whole.Add(span)
			}
			merged.Merge(&part)
		}
		require.Equal(t, maps.Collect(whole.Histogram()), maps.Collect(merged.Histogram()))
	}
}

func BenchmarkChild(b *testing.B) {
	const size = 500_000
	names := make([]string, 1000)
	for i := range names {
		names[i] = "pass-" + strconv.Itoa(i)
	}
	paths := labels.NewPaths()
	child := func(i int) { paths.Child(labels.PathID(i%size/len(names)), names[i%len(names)]) }
	b.Run("new", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if i%size == 0 {
				paths = labels.NewPaths()
			}
			child(i)
		}
	})
	for i := range size {
		child(i)
	}
	b.Run("known", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			child(i)
		}
	})
}
