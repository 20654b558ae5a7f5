package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressShowsOnlyOnLongReadsAndMakesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		bar := newProgressBar(&screen)
		bar.update(1, 10)
		assert.Empty(t, screen.String())

		time.Sleep(progressDelay)
		bar.update(5, 10)
		bar.update(6, 10)
		time.Sleep(progressInterval)
		bar.update(7e6, 0)
		fmt.Fprint(bar.erasing(&screen), "result")
		bar.erase()
		assert.Equal(t, "\rreading [===============               ]  50%\x1b[K"+
			"\rreading 7 MB\x1b[K\r\x1b[Kresult", screen.String())
	})
}
