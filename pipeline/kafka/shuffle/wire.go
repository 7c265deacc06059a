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
)

var errMalformed = errors.New("a message between instances is malformed")

// A name tells which measure of which series an answer is for.
type name struct {
	series uint64
	aggregate.Measure
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}
