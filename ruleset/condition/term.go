package condition

import (
	"rulecast/internal/event"
	"rulecast/ruleset/condition/syntax"
)

type (
	eval func(*Env) event.Value
	test func(*Env) truth
)

// A truth is one of SQL's three.
type truth uint8

const (
	isFalse truth = iota
	isTrue
	isUnknown
)

func truthOf(b bool) truth {
	if b {
		return isTrue
	}
	return isFalse
}

func (t truth) not() truth {
	if t == isUnknown {
		return t
	}
	return t ^ 1
}

// A class is what is known of a term's values before any event. A field can hold anything.
type class uint8

const (
	anything class = iota
	numeric
	textual
	document // a JSON value: as text, a string has its quotes
	date     // text such as 2027-01-02, which compares as a time
	datetime // text such as 2027-01-02 15:04:05, likewise
	clock    // text such as 15:04:05, which compares as a time of day
)

// A term is a compiled node.
type term struct {
	eval  eval
	test  test // nil unless the term is a predicate
	class class

	guard *Guard       // what the term needs in order to be TRUE, if that is known
	holds test         // of AND and OR: replaces test where FALSE and NULL are alike
	node  *syntax.Node // of an operation without windows, which can be the subject of a Guard

	isConstant bool
	constant   event.Value
	isField    bool
	slot       int
	window     int // of an Over: its place in the condition's windows
}

func constantTerm(v event.Value, c class) term {
	return term{eval: func(*Env) event.Value { return v }, class: c, isConstant: true, constant: v}
}

func predicate(t test) term {
	return term{test: t, class: numeric, eval: func(e *Env) event.Value {
		if result := t(e); result != isUnknown {
			return event.FromInt(int64(result))
		}
		return event.Value{}
	}}
}

// asTest takes any number but zero for TRUE.
func (t term) asTest() test {
	if t.test != nil {
		return t.test
	}
	value := t.eval
	return func(e *Env) truth {
		v := e.result(value(e).Number())
		if v.IsNull() {
			return isUnknown
		}
		return truthOf(v.Sign() != 0)
	}
}

// then returns a term that applies f to t's value, unless that is NULL.
func (t term) then(c class, f func(*Env, event.Value) event.Value) term {
	value := t.eval
	return term{class: c, eval: func(e *Env) event.Value {
		v := value(e)
		if v.IsNull() {
			return v
		}
		return f(e, v)
	}}
}

// asText returns a term whose values are text or NULL.
func (t term) asText() term {
	switch {
	case t.class == document:
		return t.then(textual, func(_ *Env, v event.Value) event.Value { return event.FromText(string(v.AppendJSON(nil))) })
	case t.class >= textual:
		return term{eval: t.eval, class: textual, isConstant: t.isConstant, constant: t.constant}
	default:
		return t.then(textual, func(_ *Env, v event.Value) event.Value { return event.FromText(v.String()) }).foldedIf(t.isConstant)
	}
}

// maxFolded keeps large results out of compiled conditions, which stay in memory.
const maxFolded = 1 << 10

// foldedIf replaces a term of constant operands by its value. One that fails is left to fail on each
// event, where that is counted.
func (t term) foldedIf(constant bool) term {
	if !constant {
		return t
	}
	env := Env{spent: budget - 16*maxFolded}
	if v := t.eval(&env); env.Err == nil && v.Size() <= maxFolded {
		return constantTerm(v, t.class)
	}
	return t
}

func allConstant(terms []term) bool {
	for _, t := range terms {
		if !t.isConstant {
			return false
		}
	}
	return true
}

func evalsOf(terms []term) []eval {
	evals := make([]eval, len(terms))
	for i, t := range terms {
		evals[i] = t.eval
	}
	return evals
}

func testsOf(terms []term) []test {
	tests := make([]test, len(terms))
	for i, t := range terms {
		tests[i] = t.asTest()
	}
	return tests
}
