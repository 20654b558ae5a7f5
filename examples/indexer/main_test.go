package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheCommonestWordIsOnEveryPage(t *testing.T) {
	ix := &index{pages: map[string][]int{}}
	crawl(ix)
	assert.Len(t, ix.pages["w0"], pages)
}
