//go:build !linux

package store

func prefault([]byte) {}

func allocateFor(_ *Store, size int) []byte { return make([]byte, size) }
