package index

import (
	"hash/maphash"

	"rulecast/internal/event"
)

// A screen is a rough form of a rule's second guard, stored where the first one finds the rule.
// Among thousands of rules, it saves the cache misses of visiting one only to see it miss.
type screen struct {
	span[float64]
	slot   int32
	hashed bool // the span is one of hashes of text, not of numbers
}

var (
	noScreen = screen{slot: -1}
	seed     = maphash.MakeSeed()
)

// point places a value that is not NULL on the screen's axis, if the screen can judge it.
func (s *screen) point(v event.Value) (float64, bool) {
	if s.hashed {
		if v.Kind() != event.Text {
			return 0, false
		}
		return float64(uint32(maphash.String(seed, v.String()))), true
	}
	number, err := v.Number()
	if err != nil {
		return 0, false
	}
	return approximate(number), true
}

// A posting is a rule as the index stores it.
type posting[T comparable] struct {
	screen
	item   T
	number int32
}

// A search is one event's way through the index.
type search[T comparable] struct {
	row     []event.Value
	found   []T
	removed bitset // of the segment being searched

	// Neighbouring postings mostly screen the same field, so its last reading is kept.
	screened screen
	point    float64
	judged   bool
}

// take collects the postings that pass their screens.
func (s *search[T]) take(postings []posting[T]) {
	for i := range postings {
		if p := &postings[i]; (p.slot < 0 || s.passes(&p.screen)) && !s.removed.has(p.number) {
			s.found = append(s.found, p.item)
		}
	}
}

func (s *search[T]) passes(screen *screen) bool {
	v := &s.row[screen.slot]
	if v.IsNull() {
		return false
	}
	if screen.slot != s.screened.slot || screen.hashed != s.screened.hashed {
		s.screened = *screen
		s.point, s.judged = screen.point(*v)
	}
	return !s.judged || screen.contains(s.point)
}
