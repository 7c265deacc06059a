package index

import (
	"cmp"
	"slices"

	"rulecast/internal/event"
)

// A span includes both its ends.
type span[K cmp.Ordered] struct{ min, max K }

func (s span[K]) contains(point K) bool { return s.min <= point && point <= s.max }

func (s span[K]) intersect(other span[K]) span[K] {
	return span[K]{max(s.min, other.min), min(s.max, other.max)}
}

// between moves the ends of s to those bounds that are not NULL.
func (s span[K]) between(low, high event.Value, place func(event.Value) K) span[K] {
	if !low.IsNull() {
		s.min = place(low)
	}
	if !high.IsNull() {
		s.max = place(high)
	}
	return s
}

// leafSpans is how many spans are quicker to scan than to search.
const leafSpans = 8

// A spanTree finds the spans around a point in logarithmic time for each.
// It is sorted by min, and the middle of any part is the root of that part.
type spanTree[K cmp.Ordered, T comparable] []spanNode[K, T]

type spanNode[K cmp.Ordered, T comparable] struct {
	span[K]
	reach   K // the greatest max in the part of which this is the root
	posting [1]posting[T]
}

func (t *spanTree[K, T]) add(spans []span[K], p posting[T]) {
	for _, s := range spans {
		*t = append(*t, spanNode[K, T]{span: s, posting: [1]posting[T]{p}})
	}
}

// seal must follow the last add.
func (t spanTree[K, T]) seal() {
	if len(t) > 0 {
		slices.SortFunc(t, func(a, b spanNode[K, T]) int { return cmp.Compare(a.min, b.min) })
		t.measure()
	}
}

func (t spanTree[K, T]) measure() K {
	middle := len(t) / 2
	root := &t[middle]
	root.reach = root.max
	for _, side := range [...]spanTree[K, T]{t[:middle], t[middle+1:]} {
		if len(side) > 0 {
			root.reach = max(root.reach, side.measure())
		}
	}
	return root.reach
}

func (t spanTree[K, T]) search(s *search[T], point K) {
	for len(t) > leafSpans {
		middle := len(t) / 2
		root := &t[middle]
		switch {
		case root.reach < point:
			return
		case point < root.min:
			t = t[:middle]
		default:
			t[:middle].search(s, point)
			if point <= root.max {
				s.take(root.posting[:])
			}
			t = t[middle+1:]
		}
	}
	for i := 0; i < len(t) && t[i].min <= point; i++ {
		if point <= t[i].max {
			s.take(t[i].posting[:])
		}
	}
}
