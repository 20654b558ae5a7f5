package store

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timingview/timingview/timing/internal/wire"
)

// Of the unclosed traces of one path, the first is kept, which shows how a loop of
// crashes began, and this many of the newest.
const newestUnclosed = 3

const stampLayout = "20060102T150405"

// An unclosed trace has a time in its name, and from the second of that time a number.
type unclosed struct {
	stamp  string
	number int
}

func (u unclosed) beside(path string) string {
	return Beside(path, numbered("unclosed-"+u.stamp, u.number))
}

// setAside renames a trace that was never closed, and removes older ones.
func setAside(path string, written time.Time) error {
	earlier := listUnclosed(path)
	next := unclosed{written.UTC().Format(stampLayout), 1}
	for _, u := range earlier {
		if u.stamp == next.stamp {
			next.number = u.number + 1
		}
	}
	for exists(next.beside(path)) {
		next.number++
	}
	if err := os.Rename(path, next.beside(path)); err != nil {
		return err
	}
	for i := 1; i <= len(earlier)-newestUnclosed; i++ {
		_ = os.Remove(earlier[i].beside(path)) // one that stays is no reason not to record
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// listUnclosed returns the traces that setAside has made of path, oldest first.
func listUnclosed(path string) (all []unclosed) {
	ext := filepath.Ext(path)
	prefix := strings.TrimSuffix(filepath.Base(path), ext) + ".unclosed-"
	files, _ := os.ReadDir(filepath.Dir(path))
	for _, file := range files {
		stamp, number, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(file.Name(), prefix), ext), "-")
		u := unclosed{stamp: stamp}
		u.number, _ = strconv.Atoi(cmp.Or(number, "1"))
		_, err := time.Parse(stampLayout, stamp)
		if err == nil && filepath.Base(u.beside(path)) == file.Name() && file.Type().IsRegular() && isTrace(u.beside(path)) {
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b unclosed) int { return cmp.Or(cmp.Compare(a.stamp, b.stamp), a.number-b.number) })
	return all
}

func isTrace(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = wire.ReadHeader(f, wire.HeaderSize)
	return err == nil
}
