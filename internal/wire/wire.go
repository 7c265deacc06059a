// Package wire reads the binary forms in which windows are stored and sent.
package wire

import (
	"encoding/binary"

	"rulecast/internal/event"
)

// A Reader takes values off the start of its data. Once that has proved malformed, it is empty and gives zeros.
type Reader struct {
	data      []byte
	malformed bool
}

// NewReader returns a Reader whose bytes and values alias data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// More reports whether any data is left.
func (r *Reader) More() bool { return len(r.data) > 0 }

// OK reports whether all that was read so far was well-formed.
func (r *Reader) OK() bool { return !r.malformed }

// Check returns failure, unless the Reader is OK.
func (r *Reader) Check(failure error) error {
	if r.malformed {
		return failure
	}
	return nil
}

// Expect takes the data for malformed unless ok, which it returns.
func (r *Reader) Expect(ok bool) bool {
	if !ok {
		r.data, r.malformed = nil, true
	}
	return ok
}

// Bytes reads n bytes.
func (r *Reader) Bytes(n int) []byte {
	if !r.Expect(n <= len(r.data)) {
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Uvarint reads what binary.AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	if r.Expect(n > 0) {
		r.data = r.data[n:]
	}
	return v
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Below reads a Uvarint that must be less than limit.
func (r *Reader) Below(limit int) int {
	if v := r.Uvarint(); r.Expect(v < uint64(limit)) {
		return int(v)
	}
	return 0
}

// Count reads the number of things that follow, each of which takes a byte or more.
func (r *Reader) Count() int {
	if n := r.Uvarint(); r.Expect(n <= uint64(len(r.data))) {
		return int(n)
	}
	return 0
}

// Value reads what Value.AppendPacked wrote.
func (r *Reader) Value() event.Value {
	v, rest, err := event.ReadPacked(r.data)
	r.data = rest
	r.Expect(err == nil)
	return v
}
