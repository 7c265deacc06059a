package condition

import "rulecast/internal/event"

// holdsOf returns the terms' tests for the top of a condition, where FALSE and NULL are alike.
func holdsOf(terms ...term) []test {
	tests := make([]test, len(terms))
	for i, t := range terms {
		if tests[i] = t.holds; t.holds == nil {
			tests[i] = t.asTest()
		}
	}
	return tests
}

// allTrue is an AND at the top of a condition. See Condition.Holds.
func allTrue(tests []test) test {
	return func(e *Env) truth {
		earlier := e.Err
		result, first := isTrue, earlier
		for _, t := range tests {
			e.Err = nil
			if t(e) != isTrue {
				if e.Err == nil {
					e.Err = earlier
					return isFalse
				}
				result = isFalse
			}
			if first == nil {
				first = e.Err
			}
		}
		e.Err = first
		return result
	}
}

func and(c call) term {
	t := predicate(junction(testsOf(c.args), isFalse))
	t.holds, t.guard = allTrue(holdsOf(c.args...)), allOf(guardsOf(c.args)...)
	return t
}

func or(c call) term {
	t := predicate(junction(testsOf(c.args), isTrue))
	t.holds, t.guard = junction(holdsOf(c.args...), isTrue), anyOf(guardsOf(c.args)...)
	return t
}

// junction stops at the first operand that decides it.
func junction(tests []test, decisive truth) test {
	return func(e *Env) truth {
		result := decisive.not()
		for _, t := range tests {
			switch t(e) {
			case decisive:
				return decisive
			case isUnknown:
				result = isUnknown
			}
		}
		return result
	}
}

func xor(c call) term {
	left, right := c.args[0].asTest(), c.args[1].asTest()
	return predicate(func(e *Env) truth {
		a, b := left(e), right(e)
		if a == isUnknown || b == isUnknown {
			return isUnknown
		}
		return a ^ b
	})
}

func not(c call) term {
	operand := c.args[0].asTest()
	return predicate(func(e *Env) truth { return operand(e).not() })
}

func is(want truth) func(call) term {
	return func(c call) term {
		operand := c.args[0].asTest()
		return predicate(func(e *Env) truth { return truthOf(operand(e) == want) })
	}
}

func isNull(c call) term {
	if slot := c.args[0].slot; c.args[0].isField {
		return predicate(func(e *Env) truth { return truthOf(e.Row[slot].IsNull()) })
	}
	operand := c.args[0].eval
	return predicate(func(e *Env) truth { return truthOf(operand(e).IsNull()) })
}

// unify brings the results of a choice to one class. As in MySQL, if one is text then all are.
func unify(results []term) ([]eval, class) {
	common, hasText, first := anything, false, true
	for _, t := range results {
		if t.isConstant && t.constant.IsNull() {
			continue
		}
		hasText = hasText || t.class == textual
		if first {
			common, first = t.class, false
		} else if t.class != common {
			common = anything
		}
	}
	if !hasText {
		return evalsOf(results), common
	}
	evals := make([]eval, len(results))
	for i, t := range results {
		evals[i] = t.asText().eval
	}
	return evals, textual
}

// branches splits WHEN, THEN, …, ELSE. The last of the results is that of ELSE.
func branches(args []term) (whens []term, results []eval, c class) {
	var thens []term
	for ; len(args) > 1; args = args[2:] {
		whens, thens = append(whens, args[0]), append(thens, args[1])
	}
	results, c = unify(append(thens, args[0]))
	return whens, results, c
}

func firstTrue(c call) term {
	whens, results, class := branches(c.args)
	tests := testsOf(whens)
	return term{class: class, eval: func(e *Env) event.Value {
		for i, t := range tests {
			if t(e) == isTrue {
				return results[i](e)
			}
		}
		return results[len(tests)](e)
	}}
}

func firstEqual(c call) term {
	whens, results, class := branches(c.args[1:])
	operands := evalsOf(c.comparable(append([]term{c.args[0]}, whens...)))
	return term{class: class, eval: func(e *Env) event.Value {
		v := operands[0](e)
		for i, when := range operands[1:] {
			if e.relate(e.read(v), when(e), equal) == isTrue {
				return results[i](e)
			}
		}
		return results[len(results)-1](e)
	}}
}

func coalesce(c call) term {
	results, class := unify(c.args)
	return term{class: class, eval: func(e *Env) event.Value {
		for _, result := range results {
			if v := result(e); !v.IsNull() {
				return v
			}
		}
		return event.Value{}
	}}
}

// nullIf takes a value that is not a number for different from one, and the other way round: it is
// the tool for weeding out placeholders, as in NULLIF(score, 'unknown').
func nullIf(c call) term {
	value, other := c.args[0].eval, c.args[1].eval
	return term{class: c.args[0].class, eval: func(e *Env) event.Value {
		v := value(e)
		if order, err := event.Compare(v, other(e)); order == 0 && err == nil {
			return event.Value{}
		}
		return v
	}}
}
