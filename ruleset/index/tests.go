package index

import (
	"math"
	"slices"
	"strconv"

	"rulecast/internal/event"
	"rulecast/ruleset/condition"
)

// afterAllText sorts after every text, because no UTF-8 has this byte.
const afterAllText = "\xff"

// A class says how a guard's constants meet a value. Two texts compare as text; anything
// else compares as numbers, which is an error for text that is not one.
type class uint8

const (
	numeric    class = iota // some constant is a number, so the value is read as one
	quoted                  // texts that are all numbers, like '00501'
	words                   // texts that are not, so a number as the value is an error
	prefixes                // the value is read as text
	substrings              // likewise
	classes
)

// A subject is a field, or an expression by its text.
type subject struct {
	slot int
	expr string
}

// A test is a guard in the forms that the index stores. It has keys or spans, not both.
type test struct {
	subject subject
	expr    *condition.Expr
	class   class

	textKeys   []string // quoted, words, substrings
	numberKeys []string // numeric, quoted

	textSpan   []span[string]  // quoted, words, prefixes; one at most
	numberSpan []span[float64] // numeric, quoted; one at most

	screen screen
}

func (t *test) hasKeys() bool { return len(t.textKeys)+len(t.numberKeys) > 0 }

// newTest returns nil for a guard that the index cannot use.
func newTest(guard *condition.Guard) *test {
	t := &test{subject: subject{slot: guard.Slot}, expr: guard.Expr, screen: noScreen}
	switch {
	case guard.Prefix != "":
		t.class, t.textSpan = prefixes, []span[string]{{guard.Prefix, guard.Prefix + afterAllText}}
	case guard.Substring != "":
		t.class, t.textKeys = substrings, []string{guard.Substring[:min(len(guard.Substring), longestSubstring)]}
	case guard.Equals != nil:
		if !t.setEquals(guard.Equals) {
			return nil
		}
	case !t.setRange(guard.Min, guard.Max):
		return nil
	}
	if guard.Expr != nil {
		t.subject.expr, t.screen = guard.Expr.Text, noScreen
	}
	return t
}

func (t *test) setEquals(constants []event.Value) bool {
	class, ok := classify(constants)
	if !ok {
		return false
	}
	t.class = class
	t.screen = screen{slot: int32(t.subject.slot), hashed: class != numeric, span: span[float64]{math.Inf(1), math.Inf(-1)}}
	for _, constant := range constants {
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
	return true
}

func (t *test) setRange(low, high event.Value) bool {
	bounds := slices.DeleteFunc([]event.Value{low, high}, event.Value.IsNull)
	class, ok := classify(bounds)
	if !ok || len(bounds) == 0 || bounds[0].Kind() != bounds[len(bounds)-1].Kind() {
		return false
	}
	t.class = class
	texts, numbers := span[string]{"", afterAllText}, span[float64]{math.Inf(-1), math.Inf(1)}
	if class != numeric {
		t.textSpan = append(t.textSpan, texts.between(low, high, event.Value.String))
	}
	if class != words {
		t.numberSpan = append(t.numberSpan, numbers.between(low, high, func(bound event.Value) float64 {
			number, _ := bound.Number()
			return approximate(number)
		}))
	}
	if class == numeric {
		t.screen = screen{slot: int32(t.subject.slot), span: t.numberSpan[0]}
	}
	return true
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

func (t *test) narrow(other *test) {
	for i := range t.textSpan {
		t.textSpan[i] = t.textSpan[i].intersect(other.textSpan[i])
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
