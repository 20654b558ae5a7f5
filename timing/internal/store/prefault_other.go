//go:build !linux

package store

func prefault([]byte) {}
