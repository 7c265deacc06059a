package index

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// afterAllText sorts after every text, because no UTF-8 has this byte.
const afterAllText = "\xff"

// A class says how a guard's constants meet a value. Two texts compare as text; anything
// else compares as numbers, which is an error for text that is not one.
type class uint8

const (
	numeric  class = iota // some constant is a number, so the value is read as one
	quoted                // texts that are all numbers, like '00501'
	words                 // texts that are not, so a number as the value is an error
	prefixes              // the value is read as text
)

// A test is a guard in the forms that the index stores. It has keys or spans, not both.
type test struct {
	slot  int
	class class

	textKeys   []string // quoted, words
	numberKeys []string // numeric, quoted

	textSpans  []span[string]  // quoted, words, prefixes; they do not overlap
	numberSpan []span[float64] // numeric, quoted; one at most

	screen screen
}

func (t *test) hasKeys() bool { return len(t.textKeys)+len(t.numberKeys) > 0 }

// testsOf leaves out the guards that it cannot use, and joins ranges on one field.
func testsOf(guards []condition.Guard) []test {
	tests := make([]test, 0, len(guards))
	for _, guard := range guards {
		t, ok := newTest(guard)
		if !ok {
			continue
		}
		if at := slices.IndexFunc(tests, t.joins); at >= 0 {
			tests[at].narrow(t)
		} else {
			tests = append(tests, t)
		}
	}
	return tests
}

func newTest(guard condition.Guard) (test, bool) {
	switch {
	case len(guard.Prefixes) > 0:
		return prefixTest(guard), true
	case len(guard.Equals) > 0:
		return equalityTest(guard)
	default:
		return rangeTest(guard)
	}
}

func prefixTest(guard condition.Guard) test {
	t := test{slot: guard.Slot, class: prefixes, screen: noScreen}
	for _, prefix := range slices.Sorted(slices.Values(guard.Prefixes)) {
		if last := len(t.textSpans) - 1; last < 0 || !strings.HasPrefix(prefix, t.textSpans[last].min) {
			t.textSpans = append(t.textSpans, span[string]{prefix, prefix + afterAllText})
		}
	}
	return t
}

func equalityTest(guard condition.Guard) (test, bool) {
	class, ok := classify(guard.Equals)
	t := test{slot: guard.Slot, class: class}
	if !ok {
		return t, false
	}
	t.screen = screen{slot: int32(guard.Slot), hashed: class != numeric, span: span[float64]{math.Inf(1), math.Inf(-1)}}
	for _, constant := range guard.Equals {
		if class != numeric {
			t.textKeys = append(t.textKeys, constant.String())
		}
		if class != words {
			number, _ := constant.Number()
			t.numberKeys = append(t.numberKeys, number.Key())
		}
		point, _ := t.screen.point(constant)
		t.screen.min, t.screen.max = min(t.screen.min, point), max(t.screen.max, point)
	}
	slices.Sort(t.textKeys)
	slices.Sort(t.numberKeys)
	t.textKeys, t.numberKeys = slices.Compact(t.textKeys), slices.Compact(t.numberKeys)
	return t, true
}

func rangeTest(guard condition.Guard) (test, bool) {
	bounds := slices.DeleteFunc([]event.Value{guard.Min, guard.Max}, event.Value.IsNull)
	class, ok := classify(bounds)
	t := test{slot: guard.Slot, class: class, screen: noScreen}
	if !ok || len(bounds) == 0 || bounds[0].Kind() != bounds[len(bounds)-1].Kind() {
		return t, false
	}
	texts, numbers := span[string]{"", afterAllText}, span[float64]{math.Inf(-1), math.Inf(1)}
	if class != numeric {
		t.textSpans = append(t.textSpans, texts.between(guard.Min, guard.Max, event.Value.String))
	}
	if class != words {
		t.numberSpan = append(t.numberSpan, numbers.between(guard.Min, guard.Max, func(bound event.Value) float64 {
			number, _ := bound.Number()
			return approximate(number)
		}))
	}
	if class == numeric {
		t.screen = screen{slot: int32(guard.Slot), span: t.numberSpan[0]}
	}
	return t, true
}

// classify fails for constants that no value can meet without an error.
func classify(constants []event.Value) (class, bool) {
	hasNumber, hasWord := false, false
	for _, constant := range constants {
		switch constant.Kind() {
		case event.Number:
			hasNumber = true
		case event.Text:
			if !hasWord {
				_, err := constant.Number()
				hasWord = err != nil
			}
		default:
			return 0, false
		}
	}
	switch {
	case hasNumber:
		return numeric, !hasWord
	case hasWord:
		return words, true
	default:
		return quoted, true
	}
}

func (t *test) joins(other test) bool {
	return t.slot == other.slot && t.class == other.class && t.class != prefixes && !t.hasKeys() && !other.hasKeys()
}

func (t *test) narrow(other test) {
	for i := range t.textSpans {
		t.textSpans[i] = t.textSpans[i].intersect(other.textSpans[i])
	}
	for i := range t.numberSpan {
		t.numberSpan[i] = t.numberSpan[i].intersect(other.numberSpan[i])
	}
	t.screen.span = t.screen.intersect(other.screen.span)
}

// approximate returns the float64 nearest to a number. Rounding keeps order, so a number
// within inclusive bounds stays within them.
func approximate(number event.Value) float64 {
	const exactIntegers = 1 << 53
	coef, scale, ok := number.Scaled()
	if ok && (scale == 0 || -exactIntegers <= coef && coef <= exactIntegers) {
		return float64(coef) / math.Pow10(scale)
	}
	nearest, _ := strconv.ParseFloat(number.String(), 64) // 65 digits are within its range
	return nearest
}
