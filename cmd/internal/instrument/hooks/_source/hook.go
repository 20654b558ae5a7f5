// This file takes the place of timing/internal/hook/off.go, which says what each name does.

package hook

import "runtime"

const (
	On        = true
	EventRoom = 64
)

type (
	Goroutine = runtime.TimingviewGoroutine
	Origin    = runtime.TimingviewOrigin
	Recorder  = runtime.TimingviewRecorder
)

func Self() *Goroutine                 { return runtime.TimingviewSelf() }
func Enter() bool                      { return runtime.TimingviewEnter() }
func SetInRecorder(in bool) (was bool) { return runtime.TimingviewSetInRecorder(in) }
func TrustNoGap()                      { runtime.TimingviewTrustNoGap() }
func TryCPU(tick uint64) (int64, bool) { return runtime.TimingviewTryCPU(int64(tick)) }
func CPU() int64                       { return runtime.TimingviewCPU() }

func Start(ticks func() int64, nanosecondsPerTick float64, threadCPU func() (int64, bool)) bool {
	return runtime.TimingviewStart(ticks, nanosecondsPerTick, threadCPU)
}
