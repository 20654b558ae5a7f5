//go:build profiles

package main

import (
	"io"
	"runtime/pprof"
)

func init() {
	second = func() {
		if err := pprof.StartCPUProfile(io.Discard); err != nil {
			panic(err)
		}
	}
}
