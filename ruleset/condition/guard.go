package condition

import (
	resyntax "regexp/syntax"
	"slices"

	"rulecast/internal/event"
)

// A Guard is something that a condition needs in order to hold. If it misses, the condition neither
// holds nor has an error, so an index may skip it. A nil Guard never misses.
//
// A Guard either joins others, or makes one test of one subject. A test misses if its subject is NULL,
// or if event.Compare with each constant succeeds and misses.
type Guard struct {
	All []*Guard // misses if one of these does
	Any []*Guard // misses if all of these do

	Slot int   // the subject, unless there is an Expr
	Expr *Expr // the subject; a test does not miss if this has an error

	Equals    []event.Value // the subject equals one of these
	Min, Max  event.Value   // it is within these, inclusive; NULL leaves that side open
	Prefix    string        // its String starts with this
	Substring string        // its String contains this
}

// allOf leaves out the guards that are nil.
func allOf(guards ...*Guard) *Guard {
	guards = slices.DeleteFunc(guards, func(g *Guard) bool { return g == nil })
	switch len(guards) {
	case 0:
		return nil
	case 1:
		return guards[0]
	default:
		return &Guard{All: guards}
	}
}

func anyOf(guards ...*Guard) *Guard {
	if slices.Contains(guards, nil) {
		return nil
	}
	return &Guard{Any: guards}
}

func guardsOf(terms []term) []*Guard {
	guards := make([]*Guard, len(terms))
	for i, t := range terms {
		guards[i] = t.guard
	}
	return guards
}

// guarding makes t the subject of a test, if an index can work out t's value.
func (t term) guarding(test Guard) *Guard {
	switch {
	case t.isField:
		test.Slot = t.slot
	case t.node != nil:
		test.Expr = &Expr{Text: t.node.String(), eval: t.eval}
	default:
		return nil
	}
	return &test
}

func comparisonGuard(subject term, r relation, constant event.Value) *Guard {
	switch {
	case constant.IsNull() || r == less|greater:
		return nil
	case r == equal:
		return subject.guarding(Guard{Equals: []event.Value{constant}})
	case r&greater != 0:
		return subject.guarding(Guard{Min: constant})
	default:
		return subject.guarding(Guard{Max: constant})
	}
}

func rangeGuard(subject term, low, high event.Value) *Guard {
	if low.IsNull() || low.Kind() != high.Kind() {
		return nil
	}
	return subject.guarding(Guard{Min: low, Max: high})
}

// patternGuard is for a pattern whose every match has the prefix, and contains one of the substrings.
func patternGuard(subject term, prefix string, substrings []string) *Guard {
	if subject.class == document { // a pattern meets its JSON, not its String
		return nil
	}
	var starts, contains *Guard
	if prefix != "" {
		starts = subject.guarding(Guard{Prefix: prefix})
	}
	if shortest(substrings) > 0 && !slices.Equal(substrings, []string{prefix}) {
		guards := make([]*Guard, len(substrings))
		for i, substring := range substrings {
			guards[i] = subject.guarding(Guard{Substring: substring})
		}
		contains = anyOf(guards...)
	}
	return allOf(starts, contains)
}

// maxSubstrings bounds the searches that come before a pattern's own.
const maxSubstrings = 8

// requiredSubstrings returns texts of which every match contains one, as long as can be found, or none.
func requiredSubstrings(tree *resyntax.Regexp) (required []string) {
	switch tree.Op {
	case resyntax.OpLiteral:
		if tree.Flags&resyntax.FoldCase == 0 {
			return []string{string(tree.Rune)}
		}
	case resyntax.OpCapture, resyntax.OpPlus, resyntax.OpConcat:
		for _, part := range tree.Sub {
			if others := requiredSubstrings(part); shortest(others) >= shortest(required) {
				required = others
			}
		}
	case resyntax.OpAlternate:
		for _, choice := range tree.Sub {
			more := requiredSubstrings(choice)
			if required = append(required, more...); more == nil || len(required) > maxSubstrings {
				return nil
			}
		}
	default:
	}
	return required
}

func shortest(texts []string) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, byLength))
}

func byLength(a, b string) int { return len(a) - len(b) }
