package enrich

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

const (
	redacted  = `"[redacted]"`
	shownTail = 4
	jsonSpace = " \t\r\n"
)

// A masker copies JSON with values hidden. All it reads has been scanned, so decoding cannot fail.
type masker struct {
	mac     hash.Hash // nil without a key
	buf     []byte
	scratch event.Scratch
	// A hash can be 30 times the size of what it hides, so masked values are left out once dst is this long.
	limit int
}

func newMasker(key []byte) masker {
	if len(key) == 0 {
		return masker{}
	}
	return masker{mac: hmac.New(sha256.New, key)}
}

// appendCopy copies an object byte for byte, but for the masks.
func (m *masker) appendCopy(dst, object []byte, masks []ruleset.Mask) []byte {
	m.limit = len(dst) + event.MaxSize
	return m.appendObject(dst, object, masks)
}

func (m *masker) appendObject(dst, object []byte, masks []ruleset.Mask) []byte {
	var d jx.Decoder
	d.ResetBytes(object)
	dst = append(dst, '{')
	copied, kept := len("{"), false
	for members, _ := d.ObjIter(); members.Next(); {
		whole, inside := narrow(masks, string(members.Key()))
		start, end := nextValue(&d, object)
		name := object[copied:start] // with the comma before it and the colon after it
		if !kept && copied > len("{") {
			_, name, _ = bytes.Cut(name, []byte(","))
		}
		copied = end
		if whole == 0 || whole != ruleset.Remove && len(dst) <= m.limit {
			dst, kept = m.appendMasked(append(dst, name...), object[start:end], whole, inside), true
		}
	}
	return append(dst, object[copied:]...)
}

// appendMasked copies any value. A mask reaches through arrays to each of their elements.
func (m *masker) appendMasked(dst, raw []byte, whole ruleset.MaskMethod, inside []ruleset.Mask) []byte {
	switch {
	case whole == 0 && len(inside) == 0:
		return append(dst, raw...)
	case raw[0] == '[' && whole != ruleset.Redact:
		return m.appendArray(dst, raw, whole, inside)
	case whole != 0:
		m.scratch.Reset()
		value, _ := m.scratch.Convert(raw)
		return m.appendValue(dst, value, whole)
	case raw[0] == '{':
		return m.appendObject(dst, raw, inside)
	default:
		return append(dst, raw...)
	}
}

func (m *masker) appendArray(dst, array []byte, whole ruleset.MaskMethod, inside []ruleset.Mask) []byte {
	var d jx.Decoder
	d.ResetBytes(array)
	copied := 0
	for elements, _ := d.ArrIter(); elements.Next(); {
		if whole != 0 && copied > 0 && len(dst) > m.limit {
			return append(dst, ']')
		}
		start, end := nextValue(&d, array)
		dst = m.appendMasked(append(dst, array[copied:start]...), array[start:end], whole, inside)
		copied = end
	}
	return append(dst, array[copied:]...)
}

// nextValue skips a value and returns where it stands in text, which d reads in place.
func nextValue(d *jx.Decoder, text []byte) (start, end int) {
	d.Next() // passes white space
	raw, _ := d.Raw()
	start = cap(text) - cap(raw)
	return start, start + len(raw)
}

// appendValue appends a value as JSON, hidden by method unless that is 0. NULL hides nothing, and stays.
func (m *masker) appendValue(dst []byte, value event.Value, method ruleset.MaskMethod) []byte {
	plain := value.Kind() != event.JSON
	switch {
	case method == 0 || value.IsNull():
		return value.AppendJSON(dst)
	case method == ruleset.Last4 && plain:
		m.buf = appendLastFour(m.buf[:0], value.Key())
		w := jx.Writer{Buf: dst}
		w.ByteStr(m.buf)
		return w.Buf
	case method == ruleset.Hash && plain && m.mac != nil:
		m.mac.Reset()
		m.buf = value.AppendKey(m.buf[:0])
		m.mac.Write(m.buf)
		m.buf = m.mac.Sum(m.buf[:0])
		return append(hex.AppendEncode(append(dst, '"'), m.buf), '"')
	default:
		return append(dst, redacted...)
	}
}

// appendLastFour stars all but the last four characters, and all of them where that would show everything.
func appendLastFour(dst []byte, text string) []byte {
	hidden := utf8.RuneCountInString(text)
	if hidden > shownTail {
		hidden -= shownTail
	}
	for at := range text {
		if hidden--; hidden < 0 {
			return append(dst, text[at:]...)
		}
		dst = append(dst, '*')
	}
	return dst
}

func isEmptyObject(object []byte) bool {
	return bytes.TrimLeft(object[len("{"):], jsonSpace)[0] == '}'
}
