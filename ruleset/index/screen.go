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
