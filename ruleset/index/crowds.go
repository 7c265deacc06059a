package index

import (
	"cmp"
	"slices"
	"sort"
)

// crowds stand in for statistics of events, which the index does not have. A test that shares its
// values with few others is selective: an event that it finds, finds few rules besides.
type crowds map[subject]*crowd

// Working out an expression, or searching a text for substrings, costs as much as evaluating this many rules.
const (
	exprCost      = 3
	substringCost = 8
)

type crowd struct {
	tests   int
	keys    map[string]int
	texts   overlaps[string]
	numbers overlaps[float64]
}

func countCrowds[T comparable](members []*member[T]) crowds {
	all := crowds{}
	for _, m := range members {
		m.need.eachTest(all.add)
	}
	for _, c := range all {
		c.texts.seal()
		c.numbers.seal()
	}
	return all
}

func (all crowds) add(t *test) {
	c := all[t.subject]
	if c == nil {
		c = &crowd{keys: map[string]int{}}
		all[t.subject] = c
	}
	c.tests++
	for _, key := range t.keys() {
		c.keys[key]++
	}
	c.texts.add(t.textSpan)
	c.numbers.add(t.numberSpan)
}

func (t *test) keys() []string {
	if t.numberKeys != nil {
		return t.numberKeys
	}
	return t.textKeys
}

// A plan is the tests through which a rule is found: an event that passes none does not meet it.
// The zero plan finds the rule for every event.
type plan struct {
	ways  []way
	crowd int
}

type way struct {
	test   *test
	screen screen
}

func (all crowds) plan(n need) (best plan) {
	if n.test != nil {
		return all.planTest(n.test)
	}
	for _, choice := range n.any {
		p := all.plan(choice)
		if p.ways == nil {
			return plan{}
		}
		best = plan{append(best.ways, p.ways...), best.crowd + p.crowd}
	}
	chosen := 0
	for i, part := range n.all {
		if p := all.plan(part); p.ways != nil && (best.ways == nil || p.crowd < best.crowd) {
			best, chosen = p, i
		}
	}
	second := bestScreen(n.all, chosen)
	for i := range best.ways {
		if best.ways[i].screen == noScreen {
			best.ways[i].screen = second
		}
	}
	return best
}

// planTest counts the tests, itself included, that share values with t.
// A span counts double, as it lets more values through than a key.
func (all crowds) planTest(t *test) plan {
	c := all[t.subject]
	if c.tests == 1 && !t.hasKeys() { // searching for one span costs more than evaluating its rule
		return plan{}
	}
	size := 2 * max(c.texts.count(t.textSpan), c.numbers.count(t.numberSpan))
	for _, key := range t.keys() {
		size += c.keys[key]
	}
	if t.class == substrings {
		size += substringCost
	}
	if t.expr != nil {
		if size += exprCost; c.tests <= exprCost {
			return plan{}
		}
	}
	return plan{[]way{{t, noScreen}}, size}
}

// bestScreen prefers a range of numbers, which is mostly a threshold that few events pass.
func bestScreen(parts []need, except int) screen {
	best := noScreen
	for i, part := range parts {
		if t := part.test; i != except && t != nil && t.screen != noScreen && (best == noScreen || !t.hasKeys()) {
			best = t.screen
		}
	}
	return best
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
