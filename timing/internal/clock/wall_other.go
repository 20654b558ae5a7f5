//go:build !windows

package clock

import "github.com/timingview/timingview/timing/internal/arch"

// WallName names the clock behind wall time.
const WallName = "monotonic clock"

func monotonic() int64 { return arch.Nanotime() }
