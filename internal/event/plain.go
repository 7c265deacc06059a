package event

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// maxPlainDigits always fit an int64.
const maxPlainDigits = 18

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
	start := 0
	if len(data) > 0 && data[0] == '-' {
		start++
	}
	coef, point := readDigits(data, start, 0)
	if point == start || point == len(data) || data[start] == '0' && point > start+1 {
		return Value{}, 0
	}
	end, scale := point, 0
	if data[point] == '.' {
		coef, end = readDigits(data, point+1, coef)
		if scale = end - point - 1; scale == 0 || end == len(data) {
			return Value{}, 0
		}
	}
	if data[end]|0x20 == 'e' || end-start > maxPlainDigits {
		return Value{}, 0
	}
	if start > 0 {
		coef = -coef
	}
	return Value{kind: Number, coef: coef, scale: uint8(scale)}, end
}

func readDigits(data []byte, at int, before int64) (n int64, end int) {
	for n = before; at < len(data) && data[at]-'0' <= 9; at++ {
		n = n*10 + int64(data[at]-'0')
	}
	return n, at
}
