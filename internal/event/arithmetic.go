package event

import "github.com/cockroachdb/apd/v3"

// Every operation here takes text as a number, and gives NULL if an operand is NULL. Operands of
// the compact form are worked by govalues/decimal, and whatever does not fit that form by apd.

// A quotient keeps at least this many digits, and this many of them after the point.
const (
	inexactDigits = 18
	inexactPlaces = 9
)

// exact has room for any sum, product or whole quotient of two numbers.
var exact = apd.Context{
	Precision:   2*MaxDigits + MaxPlaces,
	MaxExponent: apd.MaxExponent,
	MinExponent: apd.MinExponent,
	Traps:       apd.DefaultTraps,
	Rounding:    apd.RoundHalfUp,
}

// Add returns a + b.
func Add(a, b Value) (Value, error) {
	if a.isCompact() && b.isCompact() {
		d, err := a.compact().AddExact(b.compact(), int(max(a.scale, b.scale)))
		if v, ok := fromCompact(d); ok && err == nil {
			return v, nil
		}
	}
	return calculate(a, b, exact.Add)
}

// Sub returns a - b.
func Sub(a, b Value) (Value, error) {
	if a.isCompact() && b.isCompact() {
		d, err := a.compact().SubExact(b.compact(), int(max(a.scale, b.scale)))
		if v, ok := fromCompact(d); ok && err == nil {
			return v, nil
		}
	}
	return calculate(a, b, exact.Sub)
}

// Mul returns a × b.
func Mul(a, b Value) (Value, error) {
	if a.isCompact() && b.isCompact() {
		d, err := a.compact().MulExact(b.compact(), int(a.scale+b.scale))
		if v, ok := fromCompact(d); ok && err == nil {
			return v, nil
		}
	}
	return calculate(a, b, exact.Mul)
}

// Div returns a / b to 18 digits or more, without zeros at the end. Division by zero gives NULL.
func Div(a, b Value) (Value, error) {
	a, b, err := numbers(a, b)
	if a.IsNull() || b.Sign() == 0 {
		return Value{}, err
	}
	if q, ok := divideCompact(a, b); ok {
		return q, nil
	}
	return divideWide(a, b)
}

func divideWide(a, b Value) (Value, error) {
	var x, y, q apd.Decimal
	a.trimmed().wide(&x)
	b.wide(&y)
	ctx := exact
	ctx.Precision = uint32(max(inexactDigits, x.NumDigits(), wholeDigits(&x)-wholeDigits(&y)+1+inexactPlaces))
	if _, err := ctx.Quo(&q, &x, &y); err != nil {
		return Value{}, ErrOverflow
	}
	v, err := fromWide(&q)
	return v.trimmed(), err
}

// DivMod returns the whole part of a / b and the remainder, which has the sign of a.
// Division by zero gives NULL for both.
func DivMod(a, b Value) (quotient, remainder Value, err error) {
	a, b, err = numbers(a, b)
	if a.IsNull() || b.Sign() == 0 {
		return Value{}, Value{}, err
	}
	if a.isCompact() && b.isCompact() {
		q, r, err := a.compact().QuoRem(b.compact())
		quotient, qFits := fromCompact(q)
		remainder, rFits := fromCompact(r)
		if err == nil && qFits && rFits && remainder.scale == max(a.scale, b.scale) {
			return quotient, remainder, nil
		}
	}
	if quotient, err = calculate(a, b, exact.QuoInteger); err != nil {
		return Value{}, Value{}, err
	}
	remainder, err = calculate(a, b, exact.Rem)
	return quotient, remainder, err
}

// A Rounding says which way Round goes.
type Rounding apd.Rounder

// The ways to round.
const (
	HalfAwayFromZero = Rounding(apd.RoundHalfUp)
	Floor            = Rounding(apd.RoundFloor)
	Ceiling          = Rounding(apd.RoundCeiling)
)

// Round returns v with exactly the given places. Fewer than none round to tens, hundreds and so on.
func Round(v Value, places int, way Rounding) (Value, error) {
	v, err := v.Number()
	if v.IsNull() || v.isCompact() && int(v.scale) == places {
		return v, err
	}
	var d apd.Decimal
	v.wide(&d)
	exponent := int32(-min(max(places, -MaxDigits-1), MaxPlaces))
	if !d.IsZero() && wholeDigits(&d) < int64(exponent) {
		// apd takes what is far below the last place for zero, whichever way it is to round.
		d.SetFinite(int64(d.Sign()), exponent-1)
	}
	ctx := exact
	ctx.Rounding = apd.Rounder(way)
	if _, err := ctx.Quantize(&d, &d, exponent); err != nil {
		return Value{}, ErrOverflow
	}
	return fromWide(&d)
}

func compareNumbers(a, b Value) (int, error) {
	a, b, err := numbers(a, b)
	switch {
	case err != nil:
		return 0, err
	case a.isCompact() && b.isCompact():
		return compareCompact(a, b), nil
	}
	var x, y apd.Decimal
	return a.wide(&x).Cmp(b.wide(&y)), nil
}

func calculate(a, b Value, op func(result, x, y *apd.Decimal) (apd.Condition, error)) (Value, error) {
	a, b, err := numbers(a, b)
	if a.IsNull() {
		return Value{}, err
	}
	var x, y, result apd.Decimal
	if _, err := op(&result, a.wide(&x), b.wide(&y)); err != nil {
		return Value{}, ErrOverflow
	}
	return fromWide(&result)
}

// numbers returns two numbers, or two NULLs.
func numbers(a, b Value) (x, y Value, err error) {
	if a.IsNull() || b.IsNull() {
		return Value{}, Value{}, nil
	}
	if x, err = a.Number(); err == nil {
		y, err = b.Number()
	}
	if err != nil {
		return Value{}, Value{}, err
	}
	return x, y, nil
}

// wholeDigits counts the digits before the point: 3 for 123.4, and -2 for 0.005.
func wholeDigits(d *apd.Decimal) int64 { return d.NumDigits() + int64(d.Exponent) }
