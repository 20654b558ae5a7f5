package gotrace

import (
	"encoding/binary"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/timingview/timingview/labels"
)

// calls is a call stack, and what it says of a wait.
type calls struct {
	shown *labels.Calls

	inRecorder bool // it was the recorder that called, and not a callback that it ran
	inRuntime  bool // a semaphore here is the runtime's, and starts or ends a collection
	inGroup    bool // a semaphore here is a sync.WaitGroup
	endsPoll   bool // it closes a connection, or sets a deadline that has passed
	endsGroup  bool // it is all in a goroutine's wrapper, which tells a group that it is done
}

// public returns nil for nil.
func (c *calls) public() *labels.Calls {
	if c == nil {
		return nil
	}
	return c.shown
}

// maxKnownCalls bounds the stacks that are remembered from one generation to the next.
// Waits have few, but CPU samples have no end of them.
const maxKnownCalls = 1 << 16

// knownCalls makes one value of equal stacks, and one of equal frames.
type knownCalls struct {
	stacks map[string]*calls // by their addresses
	frames map[labels.Frame]*labels.Frame
	key    []byte
}

// find takes the address and the line of each frame, innermost first.
func (k *knownCalls) find(stack iter.Seq2[uint64, labels.Frame]) *calls {
	k.key = k.key[:0]
	for address := range stack {
		k.key = binary.AppendUvarint(k.key, address)
	}
	if c := k.stacks[string(k.key)]; c != nil || len(k.key) == 0 {
		return c
	}
	if k.stacks == nil || len(k.stacks) >= maxKnownCalls {
		k.stacks, k.frames = map[string]*calls{}, map[labels.Frame]*labels.Frame{}
	}
	var frames []*labels.Frame
	for _, f := range stack {
		if k.frames[f] == nil {
			k.frames[f] = new(f)
		}
		frames = append(frames, k.frames[f])
	}
	c := describe(frames)
	k.stacks[string(k.key)] = c
	return c
}

var recorderCalls = &labels.Calls{Frames: []*labels.Frame{{Func: "(timingview)"}}}

func describe(frames []*labels.Frame) *calls {
	// A goroutine that is being preempted is doing what it was doing.
	preempted := slices.IndexFunc(frames, func(f *labels.Frame) bool { return f.Func == "runtime.asyncPreempt" })
	frames = frames[min(preempted+1, len(frames)-1):]
	for len(frames) > 1 && hasPrefix(frames[len(frames)-1].Func, "runtime.goexit", "runtime.main") {
		frames = frames[:len(frames)-1]
	}

	innermost := frames[0].Func
	c := &calls{
		shown:     &labels.Calls{Frames: frames, Own: len(frames) - 1},
		inRuntime: hasPrefix(innermost, "runtime."),
		inGroup:   hasPrefix(innermost, "sync.(*WaitGroup)"),
		endsGroup: true,
	}
	for i, f := range frames {
		c.endsPoll = c.endsPoll || hasPrefix(f.Func, "internal/poll.")
		c.endsGroup = c.endsGroup && hasPrefix(f.Func, "sync.", "golang.org/x/sync/")
		switch name, ours := strings.CutPrefix(f.Func, module); {
		case ours && hasPrefix(name, "timing.", "timing/internal/"), hasPrefix(name, "runtime.timingview"):
			c.shown, c.inRecorder = recorderCalls, true
			return c
		case ours && hasPrefix(name, "labels.", "internal/events.", "internal/notes.", "timing/tree."), isStandard(f.Func):
		default:
			c.shown.Own = i
			return c
		}
	}
	return c
}

// module is what the names of this module's functions start with.
var module = strings.TrimSuffix(reflect.TypeFor[labels.Span]().PkgPath(), "labels")

// standard has the top folders of the standard library. A program's module need have no
// dot in its name, and -trimpath hides where the library lies, so nothing else tells.
var standard = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed
	encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
	reflect regexp runtime slices sort strconv strings structs sync syscall testing text time unicode unique unsafe
	vendor weak`)

// isStandard also holds for the library's extensions, and for what the compiler makes.
func isStandard(function string) bool {
	end := strings.IndexAny(function, "/.:")
	return end < 0 || function[end] == ':' || hasPrefix(function, "golang.org/x/sync/", "golang.org/x/sys/") ||
		slices.Contains(standard, function[:end]) && !hasDottedHost(function)
}

// hasDottedHost reports whether an import path starts like "go.etcd.io/".
func hasDottedHost(function string) bool {
	host, _, hasFolders := strings.Cut(function, "/")
	return hasFolders && strings.Contains(host, ".")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// blockedBy sorts the runtime's reasons for blocking into ours. The stack may be nil.
func blockedBy(reason string, c *calls) state {
	s := blockedOther
	switch reason {
	case "chan receive", "chan send":
		s = blockedChannel
	case "select":
		s = blockedSelect
	case "sleep":
		s = blockedSleep
	case "network":
		return blockedNetwork
	case "preempted": // suspended, nearly always to have its stack scanned
		return blockedGC
	case "sync":
		if c != nil && c.inRuntime {
			return blockedGC
		} else if c == nil || !c.inGroup {
			s = blockedMutex
		}
	default:
		if strings.Contains(reason, "GC") {
			return blockedGC
		}
	}
	if c != nil && c.inRecorder {
		return blockedRecorder
	}
	return s
}
