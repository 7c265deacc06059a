package shuffle

import (
	"encoding/binary"
	"iter"
	"math"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/wire"
	"rulecast/pipeline/window"
)

// The flags of an answer.
const (
	late = 1 << iota
	partial
	failed
	first // of its ask's answers, which are never parted
	flagLimit
)

// Replies gathers the answers to many requests into one message for each input
// partition. A message is a table of names, and then for each answer the step
// in offset, the name's number, the flags and the value. The zero value is ready.
type Replies struct {
	numbers map[name]int
	table   []byte
	parts   map[int32]*reply

	named   [][]int // for the request at hand: by series, then measure
	message []byte
}

type reply struct {
	answers []byte
	offset  uint64
}

// Add takes in the answers to a request for windows.
func (r *Replies) Add(request *Request) error {
	if r.parts == nil {
		r.numbers, r.parts = map[name]int{}, map[int32]*reply{}
	}
	r.number(request.Asks.Series())
	var to *reply
	var offset uint64
	for i := range request.Answers.Items {
		answer := &request.Answers.Items[i]
		if i == 0 || answer.Event != request.Answers.Items[i-1].Event {
			partition := int32(request.rest.Below(math.MaxInt32))
			if to = r.parts[partition]; to == nil {
				to = new(reply)
				r.parts[partition] = to
			}
			offset = request.rest.Uvarint()
		}
		to.answers = binary.AppendVarint(to.answers, int64(offset-to.offset)) // shards answer in no order
		to.answers = binary.AppendUvarint(to.answers, uint64(r.named[answer.Series][answer.Measure]))
		to.answers = answer.Value.AppendPacked(append(to.answers, flagsOf(answer)))
		to.offset = offset
	}
	return request.rest.Check(errMalformed)
}

func (r *Replies) number(all []window.Series) {
	r.named = append(r.named[:0], make([][]int, len(all))...)
	for i, series := range all {
		for _, measure := range series.Measures {
			n, ok := r.numbers[name{series.ID, measure}]
			if !ok {
				n = len(r.numbers)
				r.numbers[name{series.ID, measure}] = n
				r.table = binary.AppendUvarint(r.table, series.ID)
				r.table = binary.AppendUvarint(r.table, uint64(measure.Func))
				r.table = binary.AppendUvarint(r.table, uint64(measure.Length))
			}
			r.named[i] = append(r.named[i], n)
		}
	}
}

// LastPartition returns the highest partition that has ever had a message.
func (r *Replies) LastPartition() (last int32) {
	for partition := range r.parts {
		last = max(last, partition)
	}
	return last
}

// Drain yields each partition's message, which is valid until the next, and empties the Replies.
func (r *Replies) Drain() iter.Seq2[int32, []byte] {
	return func(yield func(int32, []byte) bool) {
		for partition, reply := range r.parts {
			if len(reply.answers) > 0 {
				r.message = append(appendBytes(r.message[:0], r.table), reply.answers...)
				reply.answers, reply.offset = reply.answers[:0], 0
				if !yield(partition, r.message) {
					return
				}
			}
		}
		clear(r.numbers)
		r.table = r.table[:0]
	}
}

// readReply hands use each answer of a message, with Event, Series and Measure left zero.
func readReply(message []byte, use func(offset int64, of *name, isFirst bool, answer window.Answer)) error {
	in := wire.NewReader(message)
	var names []name
	table := wire.NewReader(in.Bytes(in.Count()))
	for table.More() {
		names = append(names, name{table.Uvarint(), aggregate.Measure{Func: aggregate.Func(table.Uvarint()), Length: time.Duration(table.Uvarint())}})
	}
	in.Expect(table.OK())
	for offset := uint64(0); in.More(); {
		offset += uint64(in.Varint())
		n, flags, value := in.Below(len(names)), in.Below(flagLimit), in.Value()
		if in.OK() {
			use(int64(offset), &names[n], flags&first != 0,
				window.Answer{Late: flags&late != 0, Partial: flags&partial != 0, Failed: flags&failed != 0, Value: value})
		}
	}
	return in.Check(errMalformed)
}

func flagsOf(answer *window.Answer) (flags byte) {
	for i, set := range [...]bool{answer.Late, answer.Partial, answer.Failed, answer.Measure == 0} {
		if set {
			flags |= 1 << i
		}
	}
	return flags
}
