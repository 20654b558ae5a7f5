package arch

// NoTicks is what [TSC] returns in place of a reading. It is far from any true one,
// and from any time in nanoseconds.
const NoTicks = 1<<63 - 1
