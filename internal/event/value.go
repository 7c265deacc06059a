// Package event reads the values that rules need out of JSON events.
//
// A Scanner validates an event and takes its wanted fields in one pass. Numbers are exact over the
// range of MySQL's DECIMAL, and the usual ones never allocate. No error holds event data.
package event

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/go-faster/jx"
)

// A Kind says what a Value holds.
type Kind uint8

// The kinds of Value. JSON's true and false are the numbers 1 and 0.
const (
	Null Kind = iota
	Number
	Text
	JSON // an object, an array, or a number past the range of DECIMAL
)

// A Value is one field of an event, or what an expression makes of it. The zero Value is NULL.
// Its text may alias the bytes it was read from: Clone it to keep it longer than those.
//
// With more than four fields or 32 bytes, the Go compiler would no longer keep it in registers.
type Value struct {
	text  string // of a Number: empty, or its digits if coef and scale cannot hold them
	coef  int64
	scale uint8
	kind  Kind
}

// FromText returns s as a Value.
func FromText(s string) Value { return Value{kind: Text, text: s} }

// FromInt returns n as a Value.
func FromInt(n int64) Value { return Value{kind: Number, coef: n} }

// FromBool returns 1 or 0.
func FromBool(b bool) Value {
	if b {
		return FromInt(1)
	}
	return FromInt(0)
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// Size returns the number of bytes that v refers to besides its own.
func (v Value) Size() int { return len(v.text) }

// Clone returns v with text of its own.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	return v
}

// String returns v as text: a number with all its places, JSON as MySQL prints it, NULL as "NULL".
func (v Value) String() string {
	if v.kind == Text {
		return v.text
	}
	return v.format()
}

func (v Value) format() string {
	if v.kind == Null {
		return "NULL"
	}
	var buf [32]byte
	if v.kind == Number {
		return string(v.appendNumber(buf[:0]))
	}
	return string(appendNormal(nil, v.text))
}

// Key returns v as a key of a list, lookup or window: 42, 42.0 and "42" give the same one.
// NULL is no key, and gives the empty one.
func (v Value) Key() string {
	if v.kind == Text {
		return v.text
	}
	return string(v.AppendKey(nil))
}

// KeyIn is Key without allocation. The result is valid until buf is used again.
func (v Value) KeyIn(buf *[]byte) string {
	if v.kind == Text {
		return v.text
	}
	*buf = v.AppendKey((*buf)[:0])
	return alias(*buf)
}

// KeyBytesIn is KeyIn as bytes, which must not be changed.
func (v Value) KeyBytesIn(buf *[]byte) []byte { return bytesOf(v.KeyIn(buf)) }

// AppendKey appends Key to dst.
func (v Value) AppendKey(dst []byte) []byte {
	switch v.kind {
	case Number:
		return v.trimmed().appendNumber(dst)
	case JSON:
		return append(dst, appendNormal(nil, v.text)...) // the detour lets dst be on the caller's stack
	default:
		return append(dst, v.text...)
	}
}

// AppendJSON appends v to dst as JSON, on one line.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case Number:
		return v.appendNumber(dst)
	case Text:
		return appendQuoted(dst, v.text)
	case JSON:
		return appendNormal(dst, v.text)
	default:
		return append(dst, "null"...)
	}
}

// Compare returns -1, 0 or 1. If either value is a number both are compared as numbers, which can
// fail; otherwise they are compared as text, by code point. NULL comes before all else.
func Compare(a, b Value) (int, error) {
	switch {
	case a.isCompact() && b.isCompact():
		return compareCompact(a, b), nil
	case a.kind == Null || b.kind == Null:
		return cmp.Compare(a.kind, b.kind), nil
	case a.kind == Number || b.kind == Number:
		return compareNumbers(a, b)
	default:
		return strings.Compare(a.String(), b.String()), nil
	}
}

func appendQuoted(dst []byte, s string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(s)
	return w.Buf
}

// alias returns b as a string without a copy, so b must not change while the string is in use.
func alias(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf returns s as bytes without a copy, which must not be changed.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// decoderOf returns a decoder that reads s in place. A jx decoder never writes to such input.
func decoderOf(s string) *jx.Decoder { return jx.DecodeBytes(bytesOf(s)) }
