// Package parcel carries messages of any size through the internal topics, cut
// into records that the brokers accept.
//
// A record's key is the format version, whether more pieces follow, and the
// sender. All pieces of a message are in one transaction, but those of several
// senders can interleave.
package parcel

import (
	"encoding/binary"
	"fmt"

	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/txn"
)

const (
	version   = 1
	keyLength = 6
)

// Send adds a message to a transaction. No two transactions that can both commit have the same sender.
func Send(buffer *txn.Buffer, to *txn.Target, partition, sender int32, message []byte) {
	for more := byte(1); more == 1; {
		n := min(len(message), to.MaxValue()-keyLength)
		if n == len(message) {
			more = 0
		}
		key := binary.BigEndian.AppendUint32(append(make([]byte, 0, keyLength), version, more), uint32(sender))
		buffer.Add(to, partition, &txn.Record{Key: key, Value: message[:n]})
		message = message[n:]
	}
}

// An Assembler puts one partition's messages together again. The zero value is ready.
type Assembler struct {
	partial map[uint32][]byte // by sender
	whole   [][]byte
}

// Add takes in the partition's next records.
func (a *Assembler) Add(records ...fetch.Record) error {
	for _, r := range records {
		if len(r.Key) != keyLength || r.Key[0] != version {
			return fmt.Errorf("the record at offset %d was not written by this release of rulecast", r.Offset)
		}
		sender, message := binary.BigEndian.Uint32(r.Key[2:]), r.Value
		if start, ok := a.partial[sender]; ok {
			message = append(start, message...)
			delete(a.partial, sender)
		}
		if r.Key[1] == 0 {
			a.whole = append(a.whole, message)
			continue
		}
		if a.partial == nil {
			a.partial = map[uint32][]byte{}
		}
		a.partial[sender] = message[:len(message):len(message)] // the next piece must not be appended in place
	}
	return nil
}

// Take returns the messages added so far, unless one of them is incomplete.
// So whenever ok is true, reading can later resume after the last record added.
func (a *Assembler) Take() (messages [][]byte, ok bool) {
	if len(a.partial) > 0 {
		return nil, false
	}
	messages, a.whole = a.whole, nil
	return messages, true
}
