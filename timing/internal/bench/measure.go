package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A job does n operations, with its set-up and tear-down.
type job func(n int) error

const (
	rounds      = 9
	workRounds  = 8
	roundLength = 100 * time.Millisecond
)

// compare returns the median cost of one operation of each job, in nanoseconds
// of the whole process's CPU time, so that background work counts. The jobs take
// turns, so that a change in the machine's speed touches all alike. Each round has
// count operations or, if that is 0, as many as fill it.
func compare(count int, jobs ...job) ([]float64, error) {
	counts := slices.Repeat([]int{count}, len(jobs))
	for i, j := range jobs {
		for n := 10; counts[i] == 0; n *= 4 {
			if spent, _, err := cost(j, n); err != nil {
				return nil, err
			} else if spent > roundLength/4 {
				counts[i] = int(float64(n)*float64(roundLength)/float64(spent)) + 1
			}
		}
	}
	costs := make([][]float64, len(jobs))
	for range rounds {
		for i, j := range jobs {
			spent, work, err := cost(j, counts[i])
			if err != nil {
				return nil, err
			}
			if work > 0 && len(costs[i]) == 0 {
				// Work takes up most of the round, so lengthen it.
				counts[i] *= workRounds
				spent, work = workRounds*spent, workRounds*work
			}
			costs[i] = append(costs[i], float64(spent-work)/float64(counts[i]))
		}
	}
	medians := make([]float64, len(jobs))
	for i := range jobs {
		medians[i] = median(costs[i])
	}
	return medians, nil
}

// ownWork is the CPU time that the running job has spent on its own work, and
// that is no cost of measuring.
var ownWork atomic.Int64

func cost(j job, n int) (spent, work time.Duration, err error) {
	runtime.GC()
	ownWork.Store(0)
	before := processCPU()
	err = j(n)
	return processCPU() - before, time.Duration(ownWork.Load()), err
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
