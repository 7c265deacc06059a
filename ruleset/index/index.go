// Package index finds the few rules, among very many, that an event has to meet.
//
// It leaves out a rule only if the event has another type, or if the rule's guard is certain
// to miss without an error. Evaluating the rest so gives the hits and the errors of evaluating all.
package index

import (
	"slices"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// A segment is rebuilt with the newer ones unless it is both this many times their weight and worth
// keeping apart. So an edit mostly rebuilds a hundred rules. A higher ratio would leave fewer segments
// to search, but stall edits more often to rebuild the largest.
const (
	segmentRatio    = 4
	lightestSegment = 512
)

// An Entry is an item and what an event needs for it to hit.
type Entry[T comparable] struct {
	Item  T
	Type  *string // nil: any
	Guard *condition.Guard
}

// An Index is immutable. The zero Index is empty.
type Index[T comparable] struct {
	segments []segment[T] // oldest first
}

// Candidates appends, once each, the items that may hit or err on an event of the given type.
func (x Index[T]) Candidates(eventType event.Value, env *condition.Env, dst []T) []T {
	var s search[T] // set field by field: a literal would be built aside and copied
	s.env, s.found, s.screened.slot = env, dst, noScreen.slot
	for i := range x.segments {
		s.removed = x.segments[i].removed
		x.segments[i].groups.search(&s, eventType)
	}
	return s.found
}

// With returns an Index that also has the entries, whose items must be new.
func (x Index[T]) With(entries []Entry[T]) Index[T] {
	if len(entries) == 0 {
		return x
	}
	kept, weight := len(x.segments), weigh(entries)
	for kept > 0 && x.segments[kept-1].weight < max(weight*segmentRatio, lightestSegment) {
		kept--
		weight += x.segments[kept].weight
	}
	var merged []Entry[T]
	for _, s := range x.segments[kept:] {
		merged = s.appendRemaining(merged)
	}
	return Index[T]{append(x.segments[:kept:kept], newSegment(append(merged, entries...)))}
}

// Without returns an Index that lacks the items.
func (x Index[T]) Without(items []T) Index[T] {
	if len(items) == 0 {
		return x
	}
	var segments []segment[T]
	for _, s := range x.segments {
		if s = s.without(items); len(s.entries) > 0 {
			segments = append(segments, s)
		}
	}
	return Index[T]{segments}
}

// weigh estimates the cost of indexing the entries.
func weigh[T comparable](entries []Entry[T]) int {
	weight := 0
	for _, entry := range entries {
		weight += weighGuard(entry.Guard)
	}
	return weight
}

func weighGuard(guard *condition.Guard) int {
	if guard == nil {
		return 1
	}
	weight := max(1, len(guard.Equals))
	for _, part := range slices.Concat(guard.All, guard.Any) {
		weight += weighGuard(part)
	}
	return weight
}

// A segment indexes a fixed list of entries, which are known by their number in it.
type segment[T comparable] struct {
	groups       groups[T]
	removed      bitset // by number; the only part that later versions do not share
	removedCount int
	entries      []Entry[T]
	numbers      map[T]int32
	weight       int
}

func newSegment[T comparable](entries []Entry[T]) segment[T] {
	s := segment[T]{
		removed: make(bitset, (len(entries)+63)/64),
		entries: entries,
		numbers: make(map[T]int32, len(entries)),
		weight:  weigh(entries),
	}
	members := make([]member[T], len(entries))
	for n, entry := range entries {
		s.numbers[entry.Item] = int32(n)
		members[n] = member[T]{item: entry.Item, number: int32(n), eventType: entry.Type, need: needOf(entry.Guard)}
	}
	s.groups = newGroups(members)
	return s
}

func (s *segment[T]) appendRemaining(dst []Entry[T]) []Entry[T] {
	for n, entry := range s.entries {
		if !s.removed.has(int32(n)) {
			dst = append(dst, entry)
		}
	}
	return dst
}

// without marks the items, and rebuilds the segment once half of it is marked.
func (s *segment[T]) without(items []T) segment[T] {
	next := *s
	next.removed = slices.Clone(s.removed)
	for _, item := range items {
		if n, ok := s.numbers[item]; ok && !next.removed.has(n) {
			next.removed.add(n)
			next.removedCount++
		}
	}
	if 2*next.removedCount >= len(next.entries) {
		return newSegment(next.appendRemaining(nil))
	}
	return next
}

type bitset []uint64

func (b bitset) has(n int32) bool { return b[n>>6]&(1<<(n&63)) != 0 }
func (b bitset) add(n int32)      { b[n>>6] |= 1 << (n & 63) }
