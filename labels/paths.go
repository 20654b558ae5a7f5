package labels

import (
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/timingview/timingview/internal/caps"
)

// Overflow names the node that stands in for the paths past a cap: a million paths,
// 64 MiB of names, or a depth of 10,000. It has no children: spans inside it only add
// to its count.
const Overflow = "(overflow)"

// A PathID identifies a path of names within one [Paths]. Ids are dense, and a
// parent's is lower than its children's.
type PathID uint32

// Root is the empty path, the parent of all outermost spans.
const Root PathID = 0

// Paths is an append-only table of paths. It is safe for concurrent use, and
// only adding a path takes a lock.
type Paths struct {
	count  atomic.Uint32 // an entry is whole before it is counted, and then indexed
	blocks atomic.Pointer[[]*pathBlock]
	index  index

	mu        sync.Mutex
	text      strings.Builder // holds the newest names; never grown, only replaced
	pathsLeft int
	bytesLeft int
}

// Entries and names are allocated in small blocks, so that growing copies neither.
const (
	pathsPerBlock = 128
	maxTextBlock  = 64 << 10
)

type pathBlock [pathsPerBlock]pathEntry

type pathEntry struct {
	name   string
	parent PathID
	depth  int32
}

// NewPaths returns a table that holds only [Root].
func NewPaths() *Paths {
	p := &Paths{pathsLeft: caps.MaxPaths, bytesLeft: caps.MaxNameBytes}
	p.index.seed = maphash.MakeSeed()
	p.blocks.Store(&[]*pathBlock{new(pathBlock)})
	p.count.Store(1)
	return p
}

// Limit lowers the number of paths, and of bytes in their names, that p will
// still take. Each path may get one [Overflow] child beyond that.
func (p *Paths) Limit(paths, nameBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pathsLeft = min(p.pathsLeft, paths)
	p.bytesLeft = min(p.bytesLeft, nameBytes)
}

// Child returns the path of name under parent, adding it if it is new. Past a
// cap it returns parent's [Overflow] child, and under such a node it returns
// parent itself. It does not retain name. One over 32 KiB is cut and given a checksum.
func (p *Paths) Child(parent PathID, name string) PathID {
	name = cutName(name)
	hash := p.index.hash(parent, name)
	if id := p.find(hash, parent, name); id != Root {
		return id
	}
	above := p.entry(parent)
	if above.name == Overflow {
		return parent
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if id := p.find(hash, parent, name); id != Root {
		return id
	}
	if name != Overflow && p.pathsLeft > 0 && p.bytesLeft >= len(name) && above.depth < caps.MaxDepth {
		p.pathsLeft--
		p.bytesLeft -= len(name)
		return p.add(hash, pathEntry{p.keep(name), parent, above.depth + 1})
	}
	hash = p.index.hash(parent, Overflow)
	if id := p.find(hash, parent, Overflow); id != Root {
		return id
	}
	return p.add(hash, pathEntry{Overflow, parent, above.depth + 1})
}

func (p *Paths) find(hash uint64, parent PathID, name string) PathID {
	return p.index.search(hash, func(id PathID) bool {
		e := p.entry(id)
		return e.parent == parent && e.name == name
	})
}

func (p *Paths) add(hash uint64, e pathEntry) PathID {
	id, blocks := p.count.Load(), *p.blocks.Load()
	if id%pathsPerBlock == 0 {
		blocks = append(blocks, new(pathBlock))
		p.blocks.Store(new(blocks))
	}
	blocks[id/pathsPerBlock][id%pathsPerBlock] = e
	p.count.Store(id + 1)
	p.index.insert(hash, PathID(id))
	return PathID(id)
}

// keep returns a copy of name.
func (p *Paths) keep(name string) string {
	if size := p.text.Cap(); size-p.text.Len() < len(name) {
		p.text.Reset()
		p.text.Grow(max(min(2*size, maxTextBlock), len(name), 128))
	}
	start := p.text.Len()
	p.text.WriteString(name)
	return p.text.String()[start:]
}

// Len returns the number of paths, [Root] included.
func (p *Paths) Len() int { return int(p.count.Load()) }

// Name returns the last name of a path.
func (p *Paths) Name(id PathID) string { return p.entry(id).name }

// Parent returns a path less its last name.
func (p *Paths) Parent(id PathID) PathID { return p.entry(id).parent }

// Depth returns the number of names in a path.
func (p *Paths) Depth(id PathID) int { return int(p.entry(id).depth) }

// Names returns the names of a path, outermost first.
func (p *Paths) Names(id PathID) []string {
	names := make([]string, 0, p.Depth(id))
	for id != Root {
		e := p.entry(id)
		names = append(names, e.name)
		id = e.parent
	}
	slices.Reverse(names)
	return names
}

func (p *Paths) entry(id PathID) *pathEntry {
	if uint32(id) >= p.count.Load() {
		panic("labels: path id of another table")
	}
	return &(*p.blocks.Load())[id/pathsPerBlock][id%pathsPerBlock]
}

// A cut name ends in this mark and eight hex digits. It is longer than caps.MaxName,
// which tells it from every whole name.
const (
	cutMark   = "…#"
	cutSuffix = len(cutMark) + 8
)

func cutName(name string) string {
	if len(name) <= caps.MaxName {
		return name
	}
	if len(name) <= caps.MaxName+cutSuffix && strings.HasPrefix(name[len(name)-cutSuffix:], cutMark) {
		return name
	}
	return clip(name, caps.MaxName) + fmt.Sprintf("%s%08x", cutMark, crc32.ChecksumIEEE([]byte(name)))
}

// clip returns at most n bytes of s, without splitting a character.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}
