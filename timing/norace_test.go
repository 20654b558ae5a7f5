//go:build !race

package timing_test

const races, raceScale = false, 1
