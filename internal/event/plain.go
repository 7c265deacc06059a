package event

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/govalues/decimal"
)

// ReadPlain reads the value that data starts with, if it is of the kinds that events are full of: a valid
// text without escapes, or a short number without an exponent. The length is 0 for all else, valid
// or not, which is left to the decoder. That would pass over a number twice, and a text byte by byte.
func ReadPlain(data []byte) (v Value, length int) {
	if len(data) == 0 || data[0] != '"' {
		return readPlainNumber(data)
	}
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for at := 1; at < len(data); at += 8 {
		word := wordAt(data, at)
		seen |= word
		// The lowest bit that is left marks the first quote, backslash or control character.
		stops := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highs
		if stops == 0 {
			continue
		}
		if at += bits.TrailingZeros64(stops) / 8; at < len(data) && data[at] == '"' && (seen&highs == 0 || utf8.Valid(data[1:at])) {
			return FromText(alias(data[1:at])), at + 1
		}
		break
	}
	return Value{}, 0
}

// wordAt reads eight bytes, of which those past the end are zeros.
func wordAt(data []byte, at int) (word uint64) {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	for i, b := range data[at:] {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// readPlainNumber reads JSON's form of a number, which must have something after it.
func readPlainNumber(data []byte) (v Value, length int) {
	v, start, point, end := readDecimal(alias(data))
	if point == start || end == len(data) || data[start] == '0' && point > start+1 || data[end] == '.' || data[end]|0x20 == 'e' || v.IsNull() {
		return Value{}, 0
	}
	return v, end
}

// parsePlain reads a text that is nothing but a short number without an exponent.
func parsePlain(s string) (v Value, ok bool) {
	v, _, _, end := readDecimal(s)
	return v, end == len(s) && !v.IsNull()
}

// readDecimal reads a sign, digits and places, as far as s has them, and says where the digits start, and where they
// and the places end. The value is NULL if there is no digit, or they do not fit an int64.
func readDecimal(s string) (v Value, start, point, end int) {
	if len(s) > 0 && s[0] == '-' {
		start++
	}
	coef, point := readDigits(s, start, 0)
	if end = point; point+1 < len(s) && s[point] == '.' && s[point+1]-'0' <= 9 {
		coef, end = readDigits(s, point+1, coef)
	}
	if end == start || end-start > decimal.MaxPrec || coef > math.MaxInt64 {
		return Value{}, start, point, end
	}
	v = Value{kind: Number, coef: int64(coef), scale: uint8(max(end-point-1, 0))}
	if start > 0 {
		v.coef = -v.coef
	}
	return v, start, point, end
}

func readDigits(s string, at int, before uint64) (n uint64, end int) {
	for n = before; at < len(s) && s[at]-'0' <= 9; at++ {
		n = n*10 + uint64(s[at]-'0')
	}
	return n, at
}
