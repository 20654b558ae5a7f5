//go:build !race

package timing_test

const raceScale = 1
