package event

import (
	"cmp"
	"math/bits"

	"github.com/govalues/decimal"
)

// An AVG has 18 digits, so making one, or comparing it with a threshold, takes more than 64 bits. The
// libraries turn to big numbers for that, at ten times the cost of the two words that are used here.

var powersOfTen = func() (powers [decimal.MaxScale + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func compareCompact(a, b Value) int {
	if a.scale == b.scale || (a.coef < 0) != (b.coef < 0) {
		return cmp.Compare(a.coef, b.coef)
	}
	common := max(a.scale, b.scale)
	aHigh, aLow := bits.Mul64(magnitude(a.coef), powersOfTen[common-a.scale])
	bHigh, bLow := bits.Mul64(magnitude(b.coef), powersOfTen[common-b.scale])
	order := cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
	if a.coef < 0 {
		return -order
	}
	return order
}

// divideCompact gives what divideWide gives, if that has inexactDigits and the compact form.
func divideCompact(a, b Value) (q Value, ok bool) {
	if !a.isCompact() || !b.isCompact() {
		return Value{}, false
	}
	x, y := magnitude(a.coef), magnitude(b.coef)
	xDigits, yDigits := a.compact().Prec(), b.compact().Prec()
	whole := xDigits - int(a.scale) - (yDigits - int(b.scale)) + 1
	if x == 0 || max(xDigits, yDigits, whole+inexactPlaces) > inexactDigits {
		return Value{}, false
	}
	x *= powersOfTen[inexactDigits-xDigits]
	shift := yDigits
	if x >= y*powersOfTen[inexactDigits-yDigits] {
		shift--
	}
	scale := int(a.scale) - int(b.scale) + inexactDigits - xDigits + shift
	if scale > decimal.MaxScale {
		return Value{}, false
	}
	high, low := bits.Mul64(x, powersOfTen[shift])
	coef, rest := bits.Div64(high, low, y)
	if rest >= y-rest {
		coef++
	}
	q = Value{kind: Number, coef: int64(coef), scale: uint8(scale)}
	if (a.coef < 0) != (b.coef < 0) {
		q.coef = -q.coef
	}
	return q.trimmed(), true
}
