package condition

import (
	"slices"

	"rulecast/internal/event"
)

// A valueSet answers x IN (constants) as comparing x with each would, in constant time.
type valueSet struct {
	texts       stringSet // the text constants, for a text
	numbers     stringSet // the keys of the number constants, for a text
	asNumbers   stringSet // the keys of all constants that are numbers or read as one, for a number
	hasWords    bool      // some text is not a number
	whenMissing truth
}

func newValueSet(constants []event.Value) *valueSet {
	s := &valueSet{}
	for _, v := range constants {
		number, err := v.Number()
		switch v.Kind() {
		case event.Null:
			s.whenMissing = isUnknown
			continue
		case event.Number:
			s.numbers.add(v.Key())
		default:
			s.texts.add(v.String())
		}
		if err != nil {
			s.hasWords = true
		} else {
			s.asNumbers.add(number.Key())
		}
	}
	return s
}

func (s *valueSet) contains(e *Env, v event.Value) truth {
	switch v.Kind() {
	case event.Null:
		return isUnknown
	case event.Number:
		if s.asNumbers.has(v.KeyIn(&e.key)) {
			return isTrue
		}
		if s.hasWords {
			e.fail(event.ErrNotNumber)
			return isUnknown
		}
		return s.whenMissing
	}
	if s.texts.has(v.String()) {
		return isTrue
	}
	if len(s.numbers.few) > 0 {
		if v = e.result(v.Number()); v.IsNull() {
			return isUnknown
		}
		if s.numbers.has(v.KeyIn(&e.key)) {
			return isTrue
		}
	}
	return s.whenMissing
}

// A stringSet searches its first few members, which is faster and smaller than a map, and hashes the rest.
type stringSet struct {
	few  []string
	rest map[string]struct{}
}

func (s *stringSet) add(member string) {
	const searched = 4
	switch {
	case len(s.few) < searched:
		s.few = append(s.few, member)
	case s.rest == nil:
		s.rest = map[string]struct{}{member: {}}
	default:
		s.rest[member] = struct{}{}
	}
}

func (s *stringSet) has(member string) bool {
	if found := slices.Contains(s.few, member); found || s.rest == nil {
		return found
	}
	_, found := s.rest[member]
	return found
}
