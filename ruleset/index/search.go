package index

import (
	"slices"

	"rulecast/ruleset/condition"
)

// A posting is a rule as the index stores it.
type posting[T comparable] struct {
	screen
	item    T
	number  int32
	repeats bool // the rule has other postings that the same event may reach
}

// A search is one event's way through the index.
type search[T comparable] struct {
	env     *condition.Env
	found   []T
	seen    map[T]bool // of the items that repeat, once too many are found to look through
	removed bitset     // of the segment being searched

	// Neighbouring postings mostly screen the same field, so its last reading is kept.
	screened screen
	point    float64
	judged   bool
}

// take collects the postings that pass their screens.
func (s *search[T]) take(postings []posting[T]) {
	for i := range postings {
		if p := &postings[i]; (p.slot < 0 || s.passes(&p.screen)) && !s.removed.has(p.number) && (!p.repeats || s.isNew(p.item)) {
			s.found = append(s.found, p.item)
		}
	}
}

// fewFound is how many candidates are quicker to look through than to hash.
const fewFound = 64

func (s *search[T]) isNew(item T) bool {
	if slices.Contains(s.found[:min(len(s.found), fewFound)], item) || s.seen[item] {
		return false
	}
	if len(s.found) >= fewFound {
		if s.seen == nil {
			s.seen = map[T]bool{}
		}
		s.seen[item] = true
	}
	return true
}

func (s *search[T]) passes(screen *screen) bool {
	v := &s.env.Row[screen.slot]
	if v.IsNull() {
		return false
	}
	if screen.slot != s.screened.slot || screen.hashed != s.screened.hashed {
		s.screened = *screen
		s.point, s.judged = screen.point(*v)
	}
	return !s.judged || screen.contains(s.point)
}
