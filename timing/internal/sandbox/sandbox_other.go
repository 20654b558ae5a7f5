//go:build !linux

// Package sandbox puts a test's own process under a seccomp filter, as a container
// or a hardened service is. Only tests import it.
package sandbox

// Enter does nothing: only Linux has such filters.
func Enter() error { return nil }
