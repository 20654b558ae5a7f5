package labels_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/timingview/timingview/internal/caps"
	"github.com/timingview/timingview/labels"
)

func TestPaths(t *testing.T) {
	p := labels.NewPaths()
	assert.Equal(t, 1, p.Len())
	assert.Empty(t, p.Names(labels.Root))

	gc := p.Child(labels.Root, "gc")
	mark := p.Child(gc, "mark")
	assert.Equal(t, mark, p.Child(gc, "mark"))
	assert.NotEqual(t, mark, p.Child(labels.Root, "mark"))
	assert.NotEqual(t, labels.Root, p.Child(labels.Root, ""), "an empty name is a name")

	assert.Equal(t, 5, p.Len())
	assert.Equal(t, "mark", p.Name(mark))
	assert.Equal(t, gc, p.Parent(mark))
	assert.Equal(t, 2, p.Depth(mark))
	assert.Equal(t, []string{"gc", "mark"}, p.Names(mark))
	assert.Zero(t, testing.AllocsPerRun(10, func() { p.Child(gc, "mark") }))
}

func TestPathsAgreeWithAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	p := labels.NewPaths()
	joined := []string{labels.Root: ""}
	ids := map[string]labels.PathID{}
	for range 5000 {
		parent := labels.PathID(rng.IntN(min(len(joined), 300)))
		name := strconv.Itoa(rng.IntN(6))
		path := joined[parent] + "/" + name
		if ids[path] == 0 {
			ids[path] = labels.PathID(len(joined))
			joined = append(joined, path)
		}
		id := p.Child(parent, name)
		require.Equal(t, ids[path], id)
		require.Equal(t, path, "/"+strings.Join(p.Names(id), "/"))
	}
}

func TestPathsFromManyGoroutines(t *testing.T) {
	p := labels.NewPaths()
	var got [8][500]labels.PathID
	var wg sync.WaitGroup
	for g := range got {
		wg.Go(func() {
			for i := range got[g] {
				got[g][i] = p.Child(p.Child(labels.Root, strconv.Itoa(i)), "leaf")
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 1001, p.Len())
	for g := range got {
		assert.Equal(t, got[0], got[g])
	}
}

func TestCapOnPaths(t *testing.T) {
	p := labels.NewPaths()
	p.Limit(2, caps.MaxNameBytes)
	p.Limit(100, caps.MaxNameBytes) // cannot raise it
	a, b := p.Child(labels.Root, "a"), p.Child(labels.Root, "b")

	over := p.Child(a, "c")
	assert.Equal(t, []string{"a", labels.Overflow}, p.Names(over))
	assert.Equal(t, over, p.Child(a, "d"))
	assert.Equal(t, over, p.Child(a, labels.Overflow))
	assert.Equal(t, over, p.Child(over, "inside"))
	assert.Equal(t, b, p.Child(labels.Root, "b"), "known paths are still found")

	for i := range 1000 {
		p.Child(labels.PathID(i%p.Len()), fmt.Sprint("name", i))
	}
	assert.Equal(t, 6, p.Len(), "the root, two paths, and an overflow child for each")
}

func TestCapOnNameBytes(t *testing.T) {
	p := labels.NewPaths()
	p.Limit(caps.MaxPaths, 10)
	for _, c := range [][2]string{
		{"1234567", "1234567"}, {"abcd", labels.Overflow}, {"abc", "abc"}, {"x", labels.Overflow},
	} {
		assert.Equal(t, c[1], p.Name(p.Child(labels.Root, c[0])))
	}
}

func TestCapOnDepth(t *testing.T) {
	p := labels.NewPaths()
	id := labels.Root
	for range caps.MaxDepth + 50 {
		id = p.Child(id, "f")
	}
	assert.Equal(t, labels.Overflow, p.Name(id))
	assert.Equal(t, "f", p.Name(p.Parent(id)))
	assert.Equal(t, caps.MaxDepth+1, p.Depth(id))
	assert.Equal(t, caps.MaxDepth+2, p.Len())
}

func TestLongNames(t *testing.T) {
	p := labels.NewPaths()
	whole := strings.Repeat("x", caps.MaxName)
	assert.Equal(t, whole, p.Name(p.Child(labels.Root, whole)))

	for pad := range 4 {
		long := strings.Repeat("x", pad) + strings.Repeat("😀", caps.MaxName)
		id := p.Child(labels.Root, long+"a")
		cut := p.Name(id)
		assert.NotEqual(t, id, p.Child(labels.Root, long+"b"))
		assert.Equal(t, id, p.Child(labels.Root, cut), "a name read back from a file is not cut again")
		assert.True(t, utf8.ValidString(cut))
		assert.Greater(t, len(cut), caps.MaxName)
		assert.Less(t, len(cut), caps.MaxName+16)
	}
}
