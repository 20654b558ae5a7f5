package events

import (
	"cmp"
	"slices"
)

// Slowest keeps the items that took longest, of any number that it is offered.
type Slowest[T any] struct {
	// Limit is how many to keep.
	Limit int
	// Tie is negative if a ranks before b, which took as long. Without it, the one
	// that was offered first does.
	Tie func(a, b *T) int

	heap    []timed[T] // the last in rank is first
	offered int64
	tied    T
}

type timed[T any] struct {
	wall, order int64
	item        T
}

// Admits reports whether an item that took so long may be kept.
func (s *Slowest[T]) Admits(wall int64) bool { return wall >= s.Bar() }

// Bar returns the least time that may be kept.
func (s *Slowest[T]) Bar() int64 {
	switch {
	case len(s.heap) < s.Limit || len(s.heap) == 0:
		return 0
	case s.Tie != nil:
		return s.heap[0].wall
	}
	return s.heap[0].wall + 1
}

// Offer copies an item if it is among the slowest so far. It returns the copy,
// valid until the next call, so that the caller can make it a deep one; or nil.
func (s *Slowest[T]) Offer(wall int64, item *T) *T {
	s.offered++
	i := len(s.heap)
	switch {
	case i < s.Limit:
		s.heap = append(s.heap, timed[T]{wall, s.offered, *item})
	case i == 0 || !s.Admits(wall) || wall == s.heap[0].wall && !s.winsTie(item):
		return nil
	default:
		i, s.heap[0] = 0, timed[T]{wall, s.offered, *item}
	}
	return &s.heap[s.settle(i)].item
}

// winsTie reports whether an item ranks before the last, which took as long.
func (s *Slowest[T]) winsTie(item *T) bool {
	// Given to Tie, the caller's own item would have to be allocated.
	s.tied = *item
	return s.Tie(&s.tied, &s.heap[0].item) < 0
}

// settle moves an item up or down to its place in the heap, and returns that.
func (s *Slowest[T]) settle(i int) int {
	h := s.heap
	for {
		next := i
		if parent := (i - 1) / 2; i > 0 && s.rank(&h[i], &h[parent]) > 0 {
			next = parent
		} else {
			for child := 2*i + 1; child < min(2*i+3, len(h)); child++ {
				if s.rank(&h[child], &h[next]) > 0 {
					next = child
				}
			}
		}
		if next == i {
			return i
		}
		h[i], h[next], i = h[next], h[i], next
	}
}

func (s *Slowest[T]) rank(a, b *timed[T]) int {
	if a.wall != b.wall {
		return cmp.Compare(b.wall, a.wall)
	}
	order := 0
	if s.Tie != nil {
		order = s.Tie(&a.item, &b.item)
	}
	return cmp.Or(order, cmp.Compare(a.order, b.order))
}

// Sorted returns the items, slowest first.
func (s *Slowest[T]) Sorted() []T {
	ranked := make([]*timed[T], len(s.heap))
	for i := range ranked {
		ranked[i] = &s.heap[i]
	}
	slices.SortFunc(ranked, s.rank)
	items := make([]T, len(ranked))
	for i, t := range ranked {
		items[i] = t.item
	}
	return items
}
