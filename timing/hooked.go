package timing

// In a build with hooks in the runtime, each exported function of this package starts
// by setting its goroutine in the recorder, until it returns. What the recorder
// allocates is then no span's, and what it calls of the standard library makes no
// spans. The build adds that statement, and needs this import for it.
import _ "github.com/timingview/timingview/timing/internal/hook" // see above
