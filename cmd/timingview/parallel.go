package main

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
)

// errEarlierJob ends a job after one before it has failed.
var errEarlierJob = errors.New("an earlier job failed")

// inOrder runs count jobs on all cores, and returns the first one's error that fails. A job
// may call turn to wait until all earlier ones are done. What it does after that happens in
// order, so results merge the same way every time. It must return if turn fails.
func inOrder(count int, job func(i int, turn func() error) error) error {
	cores := runtime.GOMAXPROCS(0)
	// A job that waits for its turn holds its result, so only so many are started.
	started, working := make(chan struct{}, 2*cores), make(chan struct{}, cores)
	var first error // for the job whose turn it is
	var failed atomic.Bool
	previous := make(chan struct{})
	close(previous)
	for i := 0; i < count && !failed.Load(); i++ {
		started <- struct{}{}
		earlier, done := previous, make(chan struct{})
		previous = done
		go func() {
			defer close(done)
			working <- struct{}{}
			turn := sync.OnceValue(func() error {
				<-working
				<-earlier
				if first != nil {
					return errEarlierJob
				}
				return nil
			})
			err := job(i, turn)
			if err != nil {
				failed.Store(true)
			}
			if turn() == nil {
				first = err
			}
			<-started
		}()
	}
	<-previous
	return first
}
