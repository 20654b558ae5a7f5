// Indexer builds a search index of made-up pages. It has no spans and does not import
// timing, as a program that is to be profiled unedited:
//
//	timingview run ./examples/indexer
package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const pages, workers = 200, 4

// An index lists the pages that have each word.
type index struct {
	mu    sync.Mutex
	pages map[string][]int
}

func main() {
	ix := &index{pages: map[string][]int{}}
	crawl(ix)
	if err := ix.save(io.Discard); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d words in %d pages\n", len(ix.pages), pages)
}

func crawl(ix *index) {
	var running sync.WaitGroup
	for first := range workers {
		running.Go(func() {
			for page := first; page < pages; page += workers {
				ix.add(page, tokenize(fetch(page)))
			}
		})
	}
	running.Wait()
}

// fetch stands for a request to a server.
func fetch(page int) []byte {
	time.Sleep(2 * time.Millisecond)
	words := rand.NewZipf(rand.New(rand.NewPCG(uint64(page), 0)), 1.1, 1, 20_000)
	text := make([]byte, 0, 16<<10)
	for range 2000 {
		text = strconv.AppendUint(append(text, " W"...), words.Uint64(), 36)
	}
	return text
}

// tokenize returns the distinct words of a page.
func tokenize(text []byte) map[string]bool {
	words := map[string]bool{}
	for _, word := range strings.Fields(string(text)) {
		words[strings.ToLower(word)] = true
	}
	return words
}

func (ix *index) add(page int, words map[string]bool) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for word := range words {
		ix.pages[word] = append(ix.pages[word], page)
	}
}

func (ix *index) save(w io.Writer) error {
	packed := gzip.NewWriter(w)
	for _, word := range slices.Sorted(maps.Keys(ix.pages)) {
		if _, err := fmt.Fprintln(packed, word, ix.pages[word]); err != nil {
			return err
		}
	}
	return packed.Close()
}
