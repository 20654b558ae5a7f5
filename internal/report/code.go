package report

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strconv"
	"time"

	"github.com/timingview/timingview/labels"
)

// This file words waits and samples. Its results have yet to pass through [Text].

// operations names what the compiler turns into calls of the runtime.
var operations = map[string]string{
	"runtime.chanrecv1": "a receive", "runtime.chanrecv2": "a receive", "runtime.selectnbrecv": "a receive",
	"runtime.chansend1": "a send", "runtime.selectnbsend": "a send",
	"runtime.selectgo": "a select", "runtime.block": "a select", "runtime.closechan": "close",
	"runtime.newobject": "an allocation", "runtime.makeslice": "make", "runtime.growslice": "append",
}

// Line describes the code of a place, as "db.go:801 in sync.(*RWMutex).RLock".
func Line(p labels.Place) string {
	line, callee := p.Line()
	if line.File == "" {
		return cmp.Or(line.Func, "an unknown line")
	}
	text := path.Base(line.File) + ":" + strconv.Itoa(line.Line)
	if callee.Func != "" {
		text += " in " + cmp.Or(operations[callee.Func], callee.ShortFunc())
	}
	return text
}

// Release says what ended a wait, as "released by put/commit at db.go:470 in sync.(*Mutex).Unlock".
// It is empty where the wait's own line says all.
func Release(w *labels.Wait) string {
	switch {
	case w.Open:
		return "still waiting where the span or the trace ends"
	case w.Releaser != 0:
	case w.Metric == labels.BlockedNetwork:
		return "released by the network"
	case w.Metric == labels.BlockedChannel || w.Metric == labels.BlockedSelect:
		return "released by a timer"
	default:
		return ""
	}
	text := "released by "
	switch line, _ := w.By.Line(); {
	case w.After:
		text += "the goroutine that had ended " + Path(w.By.Names())
	case w.By.Paths != nil:
		text += Path(w.By.Names())
	case line.Func != "":
		text += line.ShortFunc() + ", in no span,"
	default:
		text += "a goroutine in no span"
	}
	if w.By.Calls != nil {
		text += " at " + Line(w.By)
	}
	return text
}

// maxSteps is how many releasers [Chain] goes back through.
const maxSteps = 8

// Chain returns lines that say what ended a wait, what that was itself waiting for, and so on.
func Chain(w *labels.Wait) (lines []string) {
	for step := 1; w != nil; w, step = w.Earlier, step+1 {
		if release := Release(w); release != "" {
			lines = append(lines, release)
		}
		which := "which"
		if w.Queued {
			lines, which = append(lines, "which had queued at the same line, so it was only the last of several holders"), "and then"
		}
		if w.Earlier == nil || step == maxSteps {
			break
		}
		e, in := w.Earlier, ""
		if e.At.Paths != nil && e.At.Path != w.By.Path {
			in = " in " + e.At.Paths.Name(e.At.Path)
		}
		lines = append(lines, fmt.Sprintf("%s waited %s%s at %s", which, Duration(e.Wall), in, Line(e.At)))
	}
	return lines
}

// SamplePeriod is the CPU time between two samples of Go's profiler. A trace does not record it.
const SamplePeriod = 10 * time.Millisecond

// SampleTime returns what one of n samples stands for, of some CPU or running time. That is
// less than an even share if the profiler ran for only a part of the time.
func SampleTime(total Figure, n int64) float64 {
	if !total.Known {
		return float64(SamplePeriod)
	}
	return min(total.Float64()/float64(n), float64(SamplePeriod))
}

// Margin returns how far the true share may lie from k of n samples, 19 times in 20. It is
// the longer side of Wilson's interval, which holds for few samples too.
func Margin(k, n int64) float64 {
	const z = 1.96
	share, spread := float64(k)/float64(n), z*z/float64(n)
	centre := (share + spread/2) / (1 + spread)
	return math.Abs(centre-share) + math.Sqrt(spread*(share*(1-share)+spread/4))/(1+spread)
}

// enoughSamples keep a share within about 10 points.
const enoughSamples = 100

// FewSamples returns a warning if n are too few to tell shares by, or else "".
func FewSamples(n int64) string {
	if n == 0 || n >= enoughSamples {
		return ""
	}
	return fmt.Sprintf("too few CPU samples (%d) to trust their shares, which may be off by %.0f points: "+
		"%d take %v of CPU time in these spans", n, 100*Margin(n/2, n), enoughSamples, enoughSamples*SamplePeriod)
}
