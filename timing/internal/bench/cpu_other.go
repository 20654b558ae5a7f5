//go:build !linux && !darwin && !freebsd

package main

import "time"

// processCPU is wall time here, which misses background work.
func processCPU() time.Duration { return time.Since(started) }

func threadCPU() time.Duration { return time.Since(started) }

func readBothClocks() time.Duration { return time.Since(started) }
