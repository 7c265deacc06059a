package event

import (
	"encoding/binary"
	"errors"

	"github.com/govalues/decimal"
)

// The first byte of a packed value. These are stored, so they never change.
const (
	packedNull    = 0
	packedText    = 1  // a length and the text
	packedJSON    = 2  // a length and the JSON
	packedWide    = 3  // a length and the digits
	packedCompact = 16 // plus the scale; then the coefficient
)

var errDamaged = errors.New("a packed value is damaged")

// AppendPacked appends a compact binary form of v, which stays readable by later releases.
func (v Value) AppendPacked(dst []byte) []byte {
	switch {
	case v.isCompact():
		return binary.AppendVarint(append(dst, packedCompact+v.scale), v.coef)
	case v.kind == Null:
		return append(dst, packedNull)
	case v.kind == Text:
		dst = append(dst, packedText)
	case v.kind == JSON:
		dst = append(dst, packedJSON)
	default:
		dst = append(dst, packedWide)
	}
	return append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
}

// ReadPacked reads the value that AppendPacked wrote at the start of src. Text aliases src.
func ReadPacked(src []byte) (v Value, rest []byte, err error) {
	if len(src) == 0 {
		return Value{}, nil, errDamaged
	}
	tag, src := src[0], src[1:]
	if tag == packedNull {
		return Value{}, src, nil
	}
	if scale := tag - packedCompact; scale <= decimal.MaxScale {
		coef, n := binary.Varint(src)
		if n <= 0 {
			return Value{}, nil, errDamaged
		}
		return Value{kind: Number, coef: coef, scale: scale}, src[n:], nil
	}
	length, n := binary.Uvarint(src)
	if n <= 0 || length > uint64(len(src)-n) {
		return Value{}, nil, errDamaged
	}
	text, rest := src[n:][:length], src[n:][length:]
	switch tag {
	case packedText:
		v = FromText(alias(text))
	case packedJSON:
		v, err = FromJSON(text)
	case packedWide:
		v, err = parseNumber(alias(text))
	}
	if err != nil || v.IsNull() {
		return Value{}, nil, errDamaged
	}
	return v, rest, nil
}
