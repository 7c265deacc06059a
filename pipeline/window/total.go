package window

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"rulecast/internal/event"
)

// unrounded has no precision, so it never rounds. Its operations fail only on exponents far past those of any Value.
var unrounded = apd.BaseContext

// A total is an exact sum, so that taking a term out leaves no trace of it. It is coef / 10^scale
// plus the excess, which takes whatever an int64 cannot.
type total struct {
	coef   int64
	scale  int
	excess *apd.Decimal
}

func (t *total) add(coef int64, scale int) {
	if sum := t.coef + coef; scale == t.scale && (sum > t.coef) == (coef > 0) {
		t.coef = sum
		return
	}
	t.addUnlike(coef, scale)
}

func (t *total) addUnlike(coef int64, scale int) {
	common := max(scale, t.scale)
	a, aFits := shift(t.coef, common-t.scale)
	b, bFits := shift(coef, common-scale)
	if sum := a + b; aFits && bFits && (sum > a) == (b > 0) {
		t.coef, t.scale = sum, common
		return
	}
	var old apd.Decimal
	t.addWide(old.SetFinite(t.coef, int32(-t.scale)))
	t.coef, t.scale = coef, scale
}

func (t *total) addWide(d *apd.Decimal) {
	if t.excess == nil {
		t.excess = new(apd.Decimal)
	}
	_, _ = unrounded.Add(t.excess, t.excess, d)
}

func (t *total) merge(other *total, way int64) {
	if other.excess == nil && other.coef != math.MinInt64 {
		t.add(way*other.coef, other.scale)
		return
	}
	var d apd.Decimal
	if other.wide(&d); way == leave {
		d.Neg(&d)
	}
	t.addWide(&d)
}

// wide sets d to the total.
func (t *total) wide(d *apd.Decimal) *apd.Decimal {
	d.SetFinite(t.coef, int32(-t.scale))
	if t.excess != nil {
		_, _ = unrounded.Add(d, d, t.excess)
	}
	return d
}

// value returns the total without zeros at its end, which would tell of terms long gone.
func (t *total) value() (event.Value, error) {
	if t.excess == nil {
		return trimmed(t.coef, t.scale), nil
	}
	var d apd.Decimal
	d.Reduce(t.wide(&d))
	if !d.Coeff.IsInt64() || d.Exponent > 0 {
		return event.FromText(d.Text('f')).Number()
	}
	*t = total{coef: d.Coeff.Int64() * int64(d.Sign()), scale: int(-d.Exponent)}
	return trimmed(t.coef, t.scale), nil
}

func trimmed(coef int64, scale int) event.Value {
	for scale > 0 && coef%10 == 0 {
		coef, scale = coef/10, scale-1
	}
	return event.FromScaled(coef, scale)
}

// shift returns n × 10^places.
func shift(n int64, places int) (shifted int64, fits bool) {
	fits = true
	for ; places > 0 && fits; places-- {
		n, fits = multiply(n, 10)
	}
	return n, fits
}

func multiply(a, b int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// deviationDigits is what a float64 holds for certain. MySQL's STDDEV_POP is a DOUBLE too.
const deviationDigits = 15

// deviation returns the standard deviation of n numbers. Only the root is rounded.
func deviation(n int64, sum, squares *total) event.Value {
	var s, q, count apd.Decimal
	_, _ = unrounded.Mul(&s, sum.wide(&s), &s)
	_, _ = unrounded.Mul(&q, squares.wide(&q), count.SetInt64(n))
	_, _ = unrounded.Sub(&q, &q, &s)
	if q.IsZero() {
		return event.FromInt(0)
	}
	root := math.Sqrt(nearestFloat(&q)) / float64(n)
	scale := deviationDigits - 1 - int(math.Floor(math.Log10(root)))
	return trimmed(int64(math.Round(root*math.Pow10(scale))), scale)
}

// nearestFloat is d.Float64 for a positive d. That prints a coefficient of two words, as a busy
// key's is, through math/big, which would cost more than all the rest of an ask.
func nearestFloat(d *apd.Decimal) float64 {
	const split, splitDigits = 1e18, 18
	words := d.Coeff.Bits()
	if bits.UintSize != 64 || len(words) != 2 || uint64(words[1]) >= split {
		f, _ := d.Float64() // a few hundred digits at most
		return f
	}
	high, low := bits.Div64(uint64(words[1]), uint64(words[0]), split)
	var buffer, padded [64]byte
	text := strconv.AppendUint(buffer[:0], high, 10)
	text = append(text, strconv.AppendUint(padded[:0], split+low, 10)[1:1+splitDigits]...)
	f, _ := strconv.ParseFloat(string(strconv.AppendInt(append(text, 'e'), int64(d.Exponent), 10)), 64)
	return f
}
