package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A job does n operations, with its set-up and tear-down.
type job func(n int) error

const (
	rounds      = 7
	roundLength = 100 * time.Millisecond
)

// compare returns the median cost of one operation of each job, in nanoseconds
// of the whole process's CPU time, so that background work counts. The jobs take
// turns, so that a change in the machine's speed touches all alike. Each
// round's cost of the baseline, if there is one, is taken off.
func compare(baseline job, jobs ...job) ([]float64, error) {
	if baseline != nil {
		jobs = append(slices.Clone(jobs), baseline)
	}
	counts := make([]int, len(jobs))
	for i, j := range jobs {
		for n := 10; counts[i] == 0; n *= 4 {
			if spent, err := cost(j, n); err != nil {
				return nil, err
			} else if spent > roundLength/4 {
				counts[i] = int(float64(n)*float64(roundLength)/float64(spent)) + 1
			}
		}
	}
	costs := make([][]float64, len(jobs))
	for range rounds {
		for i, j := range jobs {
			spent, err := cost(j, counts[i])
			if err != nil {
				return nil, err
			}
			costs[i] = append(costs[i], float64(spent)/float64(counts[i]))
		}
	}
	medians := make([]float64, len(jobs))
	for i, samples := range costs {
		samples = slices.Clone(samples)
		for r := 0; baseline != nil && r < len(samples); r++ {
			samples[r] -= costs[len(jobs)-1][r]
		}
		medians[i] = median(samples)
	}
	return medians, nil
}

func cost(j job, n int) (time.Duration, error) {
	runtime.GC()
	before := processCPU()
	err := j(n)
	return processCPU() - before, err
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// A table prints Markdown, and its heading only once it has a row.
type table struct {
	title   string
	columns []string
	started bool
}

func (t *table) row(cells ...string) {
	if !t.started {
		t.started = true
		fmt.Printf("\n### %s\n\n| %s |\n|---%s|\n", t.title, strings.Join(t.columns, " | "),
			strings.Repeat("|--:", len(t.columns)-1))
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

// figure gives three digits.
func figure(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
