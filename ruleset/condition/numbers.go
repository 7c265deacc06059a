package condition

import (
	"errors"
	"math"

	"rulecast/internal/event"
)

var errCastRange = errors.New("a number is out of the range of the type that it is CAST to")

func arithmetic(op func(a, b event.Value) (event.Value, error)) func(call) term {
	return func(c call) term {
		left, right := c.args[0].eval, c.args[1].eval
		return term{class: numeric, eval: func(e *Env) event.Value { return e.result(op(left(e), right(e))) }}
	}
}

func quotient(a, b event.Value) (event.Value, error) {
	q, _, err := event.DivMod(a, b)
	return q, err
}

func remainder(a, b event.Value) (event.Value, error) {
	_, r, err := event.DivMod(a, b)
	return r, err
}

func (t term) asNumber() term {
	return t.then(numeric, func(e *Env, v event.Value) event.Value { return e.result(v.Number()) })
}

func negative(e *Env, v event.Value) event.Value { return e.result(event.Sub(event.FromInt(0), v)) }

func absolute(e *Env, v event.Value) event.Value {
	if v.Sign() < 0 {
		return negative(e, v)
	}
	return v
}

func negate(c call) term { return c.args[0].then(numeric, negative) }

func abs(c call) term { return c.args[0].asNumber().then(numeric, absolute) }

func (t term) rounded(places int, way event.Rounding) term {
	return t.then(numeric, func(e *Env, v event.Value) event.Value { return e.result(event.Round(v, places, way)) })
}

func whole(way event.Rounding) func(call) term {
	return func(c call) term { return c.args[0].rounded(0, way) }
}

func round(c call) term {
	if len(c.args) == 1 {
		return c.args[0].rounded(0, event.HalfAwayFromZero)
	}
	wanted := c.args[1].eval
	return c.args[0].asNumber().then(numeric, func(e *Env, v event.Value) event.Value {
		places, ok := e.integer(wanted(e))
		if !ok {
			return event.Value{}
		}
		return e.result(event.Round(v, min(places, v.Places()), event.HalfAwayFromZero))
	})
}

// within fails for a number outside a closed range, where MySQL would clamp it or wrap it around.
func (t term) within(low, high event.Value) term {
	return t.then(numeric, func(e *Env, v event.Value) event.Value {
		if e.relate(v, low, less) == isTrue || e.relate(v, high, greater) == isTrue {
			return e.fail(errCastRange)
		}
		return v
	})
}

func castInteger(t term, signed bool) term {
	t = t.rounded(0, event.HalfAwayFromZero)
	if signed {
		return t.within(event.FromInt(math.MinInt64), event.FromInt(math.MaxInt64))
	}
	largest, _ := event.FromText("18446744073709551615").Number()
	return t.within(event.FromInt(0), largest)
}
