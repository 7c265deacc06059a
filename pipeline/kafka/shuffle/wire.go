// Package shuffle is what instances say to each other through the asks and
// answers topics, when a key's shard is not where its event is.
//
// A request goes to a shard, and answers go to an input partition, whoever
// owns them by then. An answer names its event by offset and its measure by
// value, so it means the same to an instance that has just taken over.
package shuffle

import (
	"encoding/binary"
	"errors"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

var errMalformed = errors.New("a message between instances is malformed")

// A name tells which measure of which series an answer is for.
type name struct {
	series uint64
	aggregate.Measure
}

// A reader takes values off the start of data. After its first error it is empty, and gives zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) expect(ok bool) bool {
	if !ok {
		r.data, r.err = nil, errMalformed
	}
	return ok
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	if r.expect(n > 0) {
		r.data = r.data[n:]
	}
	return v
}

// below reads a number that must be less than limit.
func (r *reader) below(limit int) int {
	if v := r.uvarint(); r.expect(v < uint64(limit)) {
		return int(v)
	}
	return 0
}

// bytes reads what appendBytes wrote.
func (r *reader) bytes() []byte {
	n := r.uvarint()
	if !r.expect(n <= uint64(len(r.data))) {
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func (r *reader) value() event.Value {
	v, rest, err := event.ReadPacked(r.data)
	r.data = rest
	r.expect(err == nil)
	return v
}
