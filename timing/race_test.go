//go:build race

package timing_test

// raceScale shrinks the tests that the race detector makes slow or large.
const races, raceScale = true, 10
