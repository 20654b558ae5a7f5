//go:build !linux && !darwin && !freebsd

package main

import "os"

func peakBytes(*os.ProcessState) float64 { return 0 }
