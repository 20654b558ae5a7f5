package labels

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// The caps on paths. A span past MaxPaths, MaxNameBytes or MaxDepth is counted
// under the name [Overflow]. A name longer than MaxName is cut and given a
// checksum, so that two long names stay apart.
const (
	MaxPaths     = 1_000_000
	MaxNameBytes = 64 << 20
	MaxDepth     = 10_000
	MaxName      = 32 << 10
)

// Overflow names the node that stands in for the paths past a cap. It has no
// children: spans inside it only add to its count.
const Overflow = "(overflow)"

// A PathID identifies a path of names within one [Paths]. Ids are dense, and a
// parent's is lower than its children's.
type PathID uint32

// Root is the empty path, the parent of all outermost spans.
const Root PathID = 0

// Paths is an append-only table of paths. It is safe for concurrent use.
type Paths struct {
	mu        sync.RWMutex
	entries   []pathEntry
	ids       map[pathKey]PathID
	pathsLeft int
	bytesLeft int
}

type pathKey struct {
	name   string
	parent PathID
}

type pathEntry struct {
	pathKey
	depth int32
}

// NewPaths returns a table that holds only [Root].
func NewPaths() *Paths {
	return &Paths{
		entries:   make([]pathEntry, 1),
		ids:       map[pathKey]PathID{},
		pathsLeft: MaxPaths,
		bytesLeft: MaxNameBytes,
	}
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
// parent itself. It does not retain name.
func (p *Paths) Child(parent PathID, name string) PathID {
	name = cutName(name)
	p.mu.RLock()
	id, ok := p.find(parent, name)
	p.mu.RUnlock()
	if ok {
		return id
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if id, ok := p.find(parent, name); ok {
		return id
	}
	key := pathKey{Overflow, parent}
	if name != Overflow && p.hasRoom(parent, name) {
		key.name = strings.Clone(name)
		p.pathsLeft--
		p.bytesLeft -= len(name)
	}
	id = PathID(len(p.entries))
	p.entries = append(p.entries, pathEntry{key, p.entries[parent].depth + 1})
	p.ids[key] = id
	return id
}

func (p *Paths) find(parent PathID, name string) (PathID, bool) {
	if id, ok := p.ids[pathKey{name, parent}]; ok {
		return id, true
	}
	if p.entries[parent].name == Overflow {
		return parent, true
	}
	if p.hasRoom(parent, name) {
		return 0, false
	}
	id, ok := p.ids[pathKey{Overflow, parent}]
	return id, ok
}

func (p *Paths) hasRoom(parent PathID, name string) bool {
	return p.pathsLeft > 0 && p.bytesLeft >= len(name) && p.entries[parent].depth < MaxDepth
}

// Len returns the number of paths, [Root] included.
func (p *Paths) Len() int {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return len(p.entries)
}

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

func (p *Paths) entry(id PathID) pathEntry {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.entries[id]
}

// A cut name ends in this mark and eight hex digits. It is longer than MaxName,
// which tells it from every whole name.
const (
	cutMark   = "…#"
	cutSuffix = len(cutMark) + 8
)

func cutName(name string) string {
	if len(name) <= MaxName {
		return name
	}
	if len(name) <= MaxName+cutSuffix && strings.HasPrefix(name[len(name)-cutSuffix:], cutMark) {
		return name
	}
	return clip(name, MaxName) + fmt.Sprintf("%s%08x", cutMark, crc32.ChecksumIEEE([]byte(name)))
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
