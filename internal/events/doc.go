// Package events is what sources, filters and sinks share: the stack that pairs
// BEGIN with END, the forwarder, picking subtrees, and a few small containers. The
// recorder links it, so it imports only the standard library.
package events
