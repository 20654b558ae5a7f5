package gotrace

import (
	"reflect"
	"slices"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/timingview/timingview/labels"
)

// module is what the names of this module's functions start with.
var module = strings.TrimSuffix(reflect.TypeFor[labels.Span]().PkgPath(), "labels")

// A wait is why and where a goroutine blocked.
type wait struct {
	reason string
	stack  trace.Stack
}

// state sorts the runtime's reasons for blocking into ours.
func (w wait) state() state {
	s := blockedOther
	switch w.reason {
	case "chan receive", "chan send":
		s = blockedChannel
	case "select":
		s = blockedSelect
	case "network":
		return blockedNetwork
	case "sleep":
		s = blockedSleep
	case "sync":
		// The runtime's own semaphores are those that start and end a collection.
		if in := innermost(w.stack); strings.HasPrefix(in, "runtime.") {
			return blockedGC
		} else if !strings.HasPrefix(in, "sync.(*WaitGroup)") {
			s = blockedMutex
		}
	case "preempted": // suspended, nearly always to have its stack scanned
		return blockedGC
	}
	switch {
	case strings.Contains(w.reason, "GC"):
		return blockedGC
	case inRecorder(w.stack):
		return blockedRecorder
	}
	return s
}

func innermost(stack trace.Stack) string {
	for frame := range stack.Frames() {
		return frame.Func
	}
	return ""
}

// inRecorder reports whether it is the recorder that asked to wait. A callback of
// the user's that it is running comes first in the stack, and so does not count.
func inRecorder(stack trace.Stack) bool {
	for frame := range stack.Frames() {
		switch name, ours := strings.CutPrefix(frame.Func, module); {
		case ours && hasPrefix(name, "timing.", "timing/internal/"):
			return true
		case ours && hasPrefix(name, "labels.", "internal/", "timing/tree."):
		case !ours && hasPrefix(name, "runtime.", "runtime/", "sync.", "time.", "internal/"):
		default:
			return false
		}
	}
	return false
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
