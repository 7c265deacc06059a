package event

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/govalues/decimal"
)

// The range of numbers, which is that of MySQL's DECIMAL. Further places are rounded away.
const (
	MaxDigits = 65
	MaxPlaces = 30
)

// maxNumberLength has room for any float64 printed in full, and keeps parsing, which is quadratic, short.
const maxNumberLength = 1100

// Why a value cannot be used as a number.
var (
	ErrNotNumber = errors.New("a value that is used as a number is not one")
	ErrOverflow  = errors.New("a number has more than 65 digits")
)

var numberSyntax = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$`)

// FromScaled returns coef / 10^scale, or NULL if that is past the range.
func FromScaled(coef int64, scale int) Value {
	if scale >= 0 && scale <= decimal.MaxScale {
		return Value{kind: Number, coef: coef, scale: uint8(scale)}
	}
	v, _ := fromWide(apd.New(coef, int32(-scale)))
	return v
}

// Scaled returns a number as coef / 10^scale, if it fits that form. The scale is 0 to 19.
func (v Value) Scaled() (coef int64, scale int, ok bool) {
	return v.coef, int(v.scale), v.isCompact()
}

// Number returns v as a number. Text must be one number and nothing else, but for white space
// around it. NULL stays NULL.
func (v Value) Number() (Value, error) {
	if v.kind <= Number {
		return v, nil
	}
	return parseNumber(v.text)
}

// Sign returns -1, 0 or 1 for a number, and 0 for other kinds.
func (v Value) Sign() int {
	if v.kind == Number && v.text != "" {
		return v.wide(new(apd.Decimal)).Sign()
	}
	return v.compact().Sign()
}

// Places returns the number of digits that a number has after its point.
func (v Value) Places() int {
	_, places, _ := strings.Cut(v.text, ".")
	return len(places) + int(v.scale)
}

func (v Value) isCompact() bool { return v.kind == Number && v.text == "" }

func (v Value) compact() decimal.Decimal {
	d, _ := decimal.New(v.coef, int(v.scale)) // every Value's scale is in range
	return d
}

// wide sets d to v, which is a number.
func (v Value) wide(d *apd.Decimal) *apd.Decimal {
	if v.text == "" {
		return d.SetFinite(v.coef, -int32(v.scale))
	}
	_, _, _ = d.SetString(v.text) // written by fromWide
	return d
}

func fromCompact(d decimal.Decimal) (v Value, ok bool) {
	coef := int64(d.Coef())
	if d.IsNeg() {
		coef = -coef
	}
	return Value{kind: Number, coef: coef, scale: uint8(d.Scale())}, d.Coef() <= math.MaxInt64
}

// fromWide brings d into range and into its smallest form. It changes d.
func fromWide(d *apd.Decimal) (Value, error) {
	whole := wholeDigits(d)
	switch {
	case d.IsZero() || whole < -MaxPlaces:
		return Value{kind: Number, scale: uint8(min(max(-d.Exponent, 0), decimal.MaxScale))}, nil
	case whole > MaxDigits:
		return Value{}, ErrOverflow
	}
	if places := min(max(-d.Exponent, 0), MaxPlaces, int32(MaxDigits-whole)); places != -d.Exponent {
		if _, err := exact.Quantize(d, d, -places); err != nil {
			return Value{}, ErrOverflow
		}
		return fromWide(d) // rounding may have added a digit, or left zero
	}
	if !d.Coeff.IsInt64() || -d.Exponent > decimal.MaxScale {
		return Value{kind: Number, text: d.Text('f')}, nil
	}
	return Value{kind: Number, coef: d.Coeff.Int64() * int64(d.Sign()), scale: uint8(-d.Exponent)}, nil
}

func parseNumber(s string) (Value, error) {
	if v, ok := parsePlain(s); ok {
		return v, nil
	}
	if s = strings.Trim(s, " \t\r\n"); len(s) > maxNumberLength || !numberSyntax.MatchString(s) {
		return Value{}, ErrNotNumber
	}
	var d apd.Decimal
	if _, _, err := d.SetString(s); err != nil {
		return Value{}, ErrOverflow
	}
	return fromWide(&d)
}

func (v Value) appendNumber(dst []byte) []byte {
	switch {
	case v.text != "":
		return append(dst, v.text...)
	case v.scale == 0:
		return strconv.AppendInt(dst, v.coef, 10)
	default:
		dst, _ = v.compact().AppendText(dst) // never fails
		return dst
	}
}

// trimmed returns a number without the zeros that end its places.
func (v Value) trimmed() Value {
	if strings.Contains(v.text, ".") {
		v.text = strings.TrimSuffix(strings.TrimRight(v.text, "0"), ".")
	}
	for v.scale > 0 && v.coef%10 == 0 {
		v.coef, v.scale = v.coef/10, v.scale-1
	}
	return v
}
