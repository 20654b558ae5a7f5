package main

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJobsOverlapAndTakeTurns(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var both sync.WaitGroup
	both.Add(2)
	var order []int
	err := inOrder(100, func(i int, turn func() error) error {
		if i < 2 {
			both.Done()
			both.Wait()
		}
		if i == 50 || i == 51 {
			return fmt.Errorf("job %d", i)
		}
		if err := turn(); err != nil {
			return err
		}
		order = append(order, i)
		return nil
	})
	assert.EqualError(t, err, "job 50")
	assert.Len(t, order, 50)
	assert.IsIncreasing(t, order)
}
