package event

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// FromJSON returns the value of one JSON text of any type. The value does not alias data.
func FromJSON(data []byte) (Value, error) {
	switch {
	case len(data) > MaxSize:
		return Value{}, ErrTooLarge
	case !utf8.Valid(data):
		return Value{}, ErrNotUTF8
	}
	s := Scratch{decoder: *decoderOf(string(data))}
	v, err := s.value(0)
	if err = s.finish(err); err != nil {
		return Value{}, err
	}
	return v, nil
}

// IsArray reports whether v is a JSON array.
func (v Value) IsArray() bool { return v.kind == JSON && v.text[0] == '[' }

// IsObject reports whether v is a JSON object.
func (v Value) IsObject() bool { return v.kind == JSON && v.text[0] == '{' }

// Elements yields the elements of an array. Other values have none.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		s := Scratch{decoder: *decoderOf(v.text)}
		for elements, _ := s.decoder.ArrIter(); elements.Next(); {
			if element, err := s.value(0); err != nil || !yield(element) {
				return
			}
		}
	}
}

// Members yields the members of an object as written, repeated names too. Other values have none.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		s := Scratch{decoder: *decoderOf(v.text)}
		for members, _ := s.decoder.ObjIter(); members.Next(); {
			if member, err := s.value(0); err != nil || !yield(alias(members.Key()), member) {
				return
			}
		}
	}
}

// CompareNames orders the members of an object as MySQL does: shorter names first.
func CompareNames(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// appendNormal appends valid JSON as MySQL prints it, so that neither white space, escapes, the
// order of members nor repeated ones tell equal documents apart.
func appendNormal(dst []byte, text string) []byte {
	return appendNext(dst, decoderOf(text))
}

// appendNext reads what was validated before, so the decoder has no errors to report.
func appendNext(dst []byte, d *jx.Decoder) []byte {
	switch d.Next() {
	case jx.String:
		s, _ := d.StrBytes()
		return appendQuoted(dst, alias(s))
	case jx.Array:
		dst = append(dst, '[')
		separator := ""
		for elements, _ := d.ArrIter(); elements.Next(); separator = ", " {
			dst = appendNext(append(dst, separator...), d)
		}
		return append(dst, ']')
	case jx.Object:
		return appendObject(dst, d)
	default:
		raw, _ := d.Raw()
		return append(dst, raw...)
	}
}

func appendObject(dst []byte, d *jx.Decoder) []byte {
	texts := map[string][]byte{}
	for members, _ := d.ObjIter(); members.Next(); {
		texts[alias(members.Key())] = appendNext(nil, d)
	}
	dst = append(dst, '{')
	for i, name := range slices.SortedFunc(maps.Keys(texts), CompareNames) {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(appendQuoted(dst, name), ": "...)
		dst = append(dst, texts[name]...)
	}
	return append(dst, '}')
}
