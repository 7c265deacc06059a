package index

import (
	"cmp"
	"slices"
	"sort"
)

// crowds stand in for statistics of events, which the index does not have. A test that shares its
// values with few others is selective: an event that it finds, finds few rules besides.
type crowds map[int]*crowd // by slot

type crowd struct {
	keys    map[string]int
	texts   overlaps[string]
	numbers overlaps[float64]
}

func countCrowds[T comparable](members []*member[T]) crowds {
	all := crowds{}
	for _, m := range members {
		for i := range m.tests {
			t := &m.tests[i]
			if all[t.slot] == nil {
				all[t.slot] = &crowd{keys: map[string]int{}}
			}
			c := all[t.slot]
			for _, key := range t.keys() {
				c.keys[key]++
			}
			c.texts.add(t.textSpans)
			c.numbers.add(t.numberSpan)
		}
	}
	for _, c := range all {
		c.texts.seal()
		c.numbers.seal()
	}
	return all
}

func (t *test) keys() []string {
	if t.class == words {
		return t.textKeys
	}
	return t.numberKeys
}

// size counts the tests, itself included, that share values with t.
// A span counts double, as it lets more values through than a key.
func (all crowds) size(t *test) int {
	c := all[t.slot]
	size := 2 * max(c.texts.count(t.textSpans), c.numbers.count(t.numberSpan))
	for _, key := range t.keys() {
		size += c.keys[key]
	}
	return size
}

// choose returns the least crowded test, and the best screen among the others.
func (all crowds) choose(tests []test) (*test, screen) {
	first := &tests[0]
	if len(tests) == 1 {
		return first, noScreen
	}
	least := all.size(first)
	for i := 1; i < len(tests); i++ {
		if size := all.size(&tests[i]); size < least {
			first, least = &tests[i], size
		}
	}
	// A range of numbers makes the better screen: it is mostly a threshold that few events pass.
	second := noScreen
	for i := range tests {
		if t := &tests[i]; t != first && t.screen != noScreen && (second == noScreen || !t.hasKeys()) {
			second = t.screen
		}
	}
	return first, second
}

// overlaps counts the spans that meet a given one.
type overlaps[K cmp.Ordered] struct{ mins, maxes []K }

func (o *overlaps[K]) add(spans []span[K]) {
	for _, s := range spans {
		o.mins, o.maxes = append(o.mins, s.min), append(o.maxes, s.max)
	}
}

func (o *overlaps[K]) seal() {
	slices.Sort(o.mins)
	slices.Sort(o.maxes)
}

func (o *overlaps[K]) count(spans []span[K]) int {
	count := 0
	for _, s := range spans {
		startedByItsEnd := sort.Search(len(o.mins), func(i int) bool { return o.mins[i] > s.max })
		endedBeforeIt, _ := slices.BinarySearch(o.maxes, s.min)
		count += startedByItsEnd - endedBeforeIt
	}
	return count
}
