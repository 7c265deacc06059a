package condition

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"rulecast/internal/event"
)

// A relation is the set of outcomes for which a comparison is TRUE.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

// holds takes the -1, 0 or 1 of a comparison.
func (r relation) holds(order int) truth { return truth(r >> uint(order+1) & 1) }

// mirrored returns r for swapped operands.
func (r relation) mirrored() relation { return r&equal | r&less<<2 | r&greater>>2 }

func (e *Env) relate(a, b event.Value, r relation) truth {
	if a.IsNull() || b.IsNull() {
		return isUnknown
	}
	order, err := event.Compare(a, b)
	if err != nil {
		e.fail(err)
		return isUnknown
	}
	return r.holds(order)
}

func comparison(r relation) func(call) term {
	return func(c call) term {
		operands := c.comparable(c.args)
		a, b := operands[0], operands[1]
		switch {
		case a.isField && b.isConstant:
			return fieldComparison(a, r, b.constant)
		case b.isField && a.isConstant:
			return fieldComparison(b, r.mirrored(), a.constant)
		case b.isConstant:
			left, right := a.eval, b.constant
			t := predicate(func(e *Env) truth { return e.relate(left(e), right, r) })
			t.guard = comparisonGuard(a, r, right)
			return t
		default:
			left, right := a.eval, b.eval
			return predicate(func(e *Env) truth { return e.relate(left(e), right(e), r) })
		}
	}
}

func fieldComparison(field term, r relation, constant event.Value) term {
	slot := field.slot
	var t term
	if scaled, ok := atUsualScales(constant); ok {
		t = predicate(func(e *Env) truth {
			if coef, scale, ok := e.Row[slot].Scaled(); ok && scale < len(scaled) && scaled[scale] != noCoef {
				return r.holds(cmp.Compare(coef, scaled[scale]))
			}
			return e.relate(e.read(e.Row[slot]), constant, r)
		})
	} else {
		isText, text := constant.Kind() == event.Text, constant.String()
		t = predicate(func(e *Env) truth {
			v := e.Row[slot]
			switch {
			case !isText || v.Kind() != event.Text:
				return e.relate(e.read(v), constant, r)
			case r == equal:
				return truthOf(v.String() == text)
			default:
				return r.holds(strings.Compare(v.String(), text))
			}
		})
	}
	t.guard = comparisonGuard(field, r, constant)
	return t
}

const noCoef = math.MinInt64

// atUsualScales returns a number's coefficient with none to three places, or noCoef where it has none,
// so that comparing it with a field is mostly comparing two integers.
func atUsualScales(v event.Value) (coefs [4]int64, ok bool) {
	coef, scale, ok := v.Scaled()
	for ; scale > 0 && coef%10 == 0; scale-- {
		coef /= 10
	}
	for i := range coefs {
		coefs[i] = noCoef
		if i >= scale && coef > math.MinInt64/10 && coef < math.MaxInt64/10 {
			coefs[i] = coef
			coef *= 10
		}
	}
	return coefs, ok
}

func nullSafeEqual(c call) term {
	operands := evalsOf(c.comparable(c.args))
	return predicate(func(e *Env) truth {
		a, b := operands[0](e), operands[1](e)
		if a.IsNull() || b.IsNull() {
			return truthOf(a.IsNull() && b.IsNull())
		}
		return truthOf(e.relate(a, b, equal) == isTrue)
	})
}

// between compares all three as numbers if one is a number, as MySQL does.
func between(c call) term {
	operands := c.comparable(c.args)
	value, low, high := operands[0].eval, operands[1].eval, operands[2].eval
	t := predicate(func(e *Env) truth {
		v, from, to := value(e), low(e), high(e)
		if from.Kind() == event.Number || to.Kind() == event.Number {
			v = e.result(v.Number())
		}
		above := e.relate(v, from, greater|equal)
		if above == isFalse {
			return isFalse
		}
		if below := e.relate(v, to, less|equal); below != isTrue {
			return below
		}
		return above
	})
	if !allConstant(operands[1:]) {
		return t
	}
	subject, from, to := operands[0], operands[1].constant, operands[2].constant
	if subject.isField && from.Kind() == to.Kind() {
		t = predicate(junction([]test{fieldComparison(subject, greater|equal, from).test, fieldComparison(subject, less|equal, to).test}, isFalse))
	}
	t.guard = rangeGuard(subject, from, to)
	return t
}

func in(c call) term {
	operands := c.comparable(c.args)
	value, choices := operands[0].eval, operands[1:]
	if !allConstant(choices) {
		evals := evalsOf(choices)
		return predicate(func(e *Env) truth {
			v, result := value(e), isFalse
			for _, choice := range evals {
				switch e.relate(e.read(v), choice(e), equal) {
				case isTrue:
					return isTrue
				case isUnknown:
					result = isUnknown
				}
			}
			return result
		})
	}
	constants := make([]event.Value, len(choices))
	for i, choice := range choices {
		constants[i] = choice.constant
	}
	set := newValueSet(constants)
	t := predicate(func(e *Env) truth { return set.contains(e, value(e)) })
	if constants = slices.DeleteFunc(constants, event.Value.IsNull); len(constants) > 0 {
		t.guard = operands[0].guarding(Guard{Equals: constants})
	}
	return t
}

// extreme builds GREATEST and LEAST, which compare all as numbers if one is a number.
func extreme(wanted int) func(call) term {
	return func(c call) term {
		args, class := c.args, anything
		if timeClass := timeClassOf(args); timeClass != anything {
			args, class = c.asTimes(args, timeClass), timeClass
		}
		evals := evalsOf(args)
		return term{class: class, eval: func(e *Env) event.Value {
			var room [8]event.Value
			values, hasNumber := room[:0], false
			for _, arg := range evals {
				v := arg(e)
				if v.IsNull() {
					return v
				}
				values, hasNumber = append(values, v), hasNumber || v.Kind() == event.Number
			}
			var best event.Value
			for _, v := range values {
				if hasNumber {
					v = e.result(v.Number())
				} else {
					v = event.FromText(v.String())
				}
				if v.IsNull() {
					return v
				}
				if order, _ := event.Compare(v, best); order == wanted || best.IsNull() {
					best = v
				}
			}
			return best
		}}
	}
}
