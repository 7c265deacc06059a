package shuffle

import (
	"encoding/binary"
	"math"

	"rulecast/internal/event"
	"rulecast/internal/wire"
	"rulecast/pipeline"
	"rulecast/pipeline/window"
)

// The kinds of request. After its kind and its pack, a request for windows has
// each event's partition and offset, and one for cooldowns has each ask's alert.
const (
	forWindows = iota
	forCooldowns
	kinds
)

// An Alert is on its way to the owner of its cooldown's key, masked and ready to be written.
type Alert struct {
	// Partition and Millis are those of the event's record.
	Partition int32
	Millis    int64
	// Value is empty if the alert only starts a cooldown, being too large to write.
	Value []byte
}

// An Encoder writes requests. Each is valid until the next is written.
type Encoder struct {
	pack, request []byte
}

// Windows returns the request for one shard's window asks about records.
func (e *Encoder) Windows(asks *window.Asks, records []pipeline.Record) ([]byte, error) {
	err := e.start(forWindows, asks)
	last := -1
	for i := range asks.Events() {
		if i != last {
			e.request = binary.AppendUvarint(e.request, uint64(records[i].Partition))
			e.request = binary.AppendUvarint(e.request, uint64(records[i].Offset))
			last = i
		}
	}
	return e.request, err
}

// Cooldowns returns the request for one shard's cooldown asks, given the alert that each names.
func (e *Encoder) Cooldowns(asks *window.Asks, alertOf func(int) Alert) ([]byte, error) {
	err := e.start(forCooldowns, asks)
	for i := range asks.Events() {
		alert := alertOf(i)
		e.request = binary.AppendUvarint(e.request, uint64(alert.Partition))
		e.request = binary.AppendUvarint(e.request, uint64(alert.Millis))
		e.request = appendBytes(e.request, alert.Value)
	}
	return e.request, err
}

func (e *Encoder) start(kind byte, asks *window.Asks) (err error) {
	e.pack, err = asks.AppendBinary(e.pack[:0])
	e.request = appendBytes(append(e.request[:0], kind), e.pack)
	return err
}

// A Request is one that a shard's owner has read. Count its Asks into its Answers, then reply.
type Request struct {
	pipeline.Exchange
	Cooldowns bool

	rest wire.Reader
}

// Read replaces the Request with a message, to which it keeps pointing.
func (r *Request) Read(message []byte) error {
	r.rest = wire.NewReader(message)
	r.Cooldowns = r.rest.Below(kinds) == forCooldowns
	pack := r.rest.Bytes(r.rest.Count())
	if !r.rest.OK() {
		return errMalformed
	}
	return r.Asks.UnmarshalBinary(pack)
}

// AppendAlerts appends the alerts that their cooldowns have let through.
func (r *Request) AppendAlerts(dst []Alert) ([]Alert, error) {
	for _, answer := range r.Answers.Items {
		alert := Alert{Partition: int32(r.rest.Below(math.MaxInt32)), Millis: int64(r.rest.Uvarint()), Value: r.rest.Bytes(r.rest.Count())}
		if answer.Value != event.FromInt(0) && len(alert.Value) > 0 {
			dst = append(dst, alert)
		}
	}
	return dst, r.rest.Check(errMalformed)
}
