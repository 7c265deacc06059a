package cdc

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/shopspring/decimal"
)

// appendNormal appends the normal form (see Row) of a value's text, as SELECT gives it; nil is NULL.
// Values from the binlog are first turned into that text, so that the form is made in one place.
func (c *column) appendNormal(dst, text []byte) ([]byte, error) {
	w := jx.Writer{Buf: dst}
	if text == nil {
		w.Null()
		return w.Buf, nil
	}
	var err error
	switch c.kind {
	case kindInteger, kindDecimal:
		w.Raw(text)
	case kindFloat, kindDouble:
		var number float64
		number, err = strconv.ParseFloat(string(text), 64)
		switch {
		case number == 0:
			w.Int(0) // SELECT and the binlog disagree on the sign of zero
		case c.kind == kindFloat:
			w.Float32(float32(number))
		default:
			w.Float64(number)
		}
	case kindTimestamp:
		if date, clock, _ := bytes.Cut(text, []byte(" ")); string(date) == "0000-00-00" {
			w.Null()
		} else {
			w.Str(string(date) + "T" + string(clock) + "Z")
		}
	case kindJSON:
		return appendDocument(dst, text)
	case kindJSONText:
		// MariaDB's check lets through some texts that are not JSON.
		if compact := new(bytes.Buffer); utf8.Valid(text) && json.Compact(compact, text) == nil {
			w.Raw(compact.Bytes())
		} else {
			writeText(&w, text)
		}
	case kindBinary:
		if utf8.Valid(text) {
			w.ByteStr(text)
		} else {
			w.Str("base64:" + base64.StdEncoding.EncodeToString(text))
		}
	case kindText, kindEnum, kindSet, kindTemporal, kindAddress:
		writeText(&w, text)
	}
	return w.Buf, err
}

// writeText mends the surrogate halves that MySQL accepts as UTF-8.
func writeText(w *jx.Writer, text []byte) {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	w.ByteStr(text)
}

// appendDocument evens out how the server and go-mysql print a JSON column: key order, escapes, numbers.
// It has a Writer of its own, since recursion moves that to the heap.
func appendDocument(dst, text []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return dst, err
	}
	w := jx.Writer{Buf: dst}
	err := writeJSON(&w, document)
	return w.Buf, err
}

func writeJSON(w *jx.Writer, value any) error {
	switch value := value.(type) {
	case map[string]any:
		w.ObjStart()
		for i, key := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				w.Comma()
			}
			w.FieldStart(key)
			if err := writeJSON(w, value[key]); err != nil {
				return err
			}
		}
		w.ObjEnd()
	case []any:
		w.ArrStart()
		for i, item := range value {
			if i > 0 {
				w.Comma()
			}
			if err := writeJSON(w, item); err != nil {
				return err
			}
		}
		w.ArrEnd()
	case json.Number:
		return writeNumber(w, value)
	case string:
		w.Str(value)
	case bool:
		w.Bool(value)
	default:
		w.Null()
	}
	return nil
}

// longestDecimal is the length of the longest DECIMAL; a number that needs more is a double.
const longestDecimal = len("-0.") + 65

func writeNumber(w *jx.Writer, text json.Number) error {
	number, err := decimal.NewFromString(string(text))
	if plain := number.String(); len(plain) <= longestDecimal {
		w.RawStr(plain)
	} else {
		w.Float64(number.InexactFloat64())
	}
	return err
}
