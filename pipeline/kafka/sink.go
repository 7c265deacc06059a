package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/txn"
)

// A sink adds finished micro-batches to the outbox.
type sink struct{ *session }

func (s sink) Write(ctx context.Context, b *pipeline.Batch) error {
	f := s.flightOf(b)
	err := s.outbox.Add(ctx, func(d *outbox.Draft) {
		s.addOutputs(d, b, f)
		s.send(d, f.messages...)
		s.addPositions(d, b, f)
		d.Tally.Add(&b.Tally)
		if s.alone() { // else others may be waiting to see the positions
			d.NoteBacklog(len(b.Records), f.backlog)
		}
		if f.hurry {
			d.Hurry()
		}
	})
	if err != nil {
		return err
	}
	s.gate.Release(1)
	if f.pending {
		close(f.written)
	}
	f.reset()
	return nil
}

func (s sink) addPositions(d *outbox.Draft, b *pipeline.Batch, f *flight) {
	if !f.pending {
		for _, m := range f.moves {
			m.advance(d, b.Set.Batch).Offset = m.to
		}
		return
	}
	for _, wait := range f.waits {
		position := d.Position(wait.Partition)
		position.Offset, position.Pending = wait.End, slices.Delete(position.Pending, 0, 1)
		s.tracker.Done(wait.Partition)
	}
}

// put keeps each input partition's order, whatever number of partitions the topic has.
func put(d *outbox.Draft, to *txn.Target, from int32, record *txn.Record) {
	d.Records.Add(to, from%to.Len(), record)
}

// addOutputs makes a dead letter of an event whose tagged record, or one of whose alerts, is too large to write.
// Its other alerts are still written.
func (s sink) addOutputs(d *outbox.Draft, b *pipeline.Batch, f *flight) {
	t := s.topics
	var buried map[int]bool
	bury := func(record int, what string, to *txn.Target) {
		if buried == nil {
			buried = map[int]bool{}
		}
		if !buried[record] {
			buried[record] = true
			reason := fmt.Sprintf("its %s is too large for topic %s: raise that topic's max.message.bytes", what, to.Name)
			s.addDeadLetter(d, b, f, record, s.deadLetter(b, record, reason))
			b.Tally.DeadLetters++
			b.Tally.Discarded-- // unless it turns out to be tagged
		}
	}

	for record, value := range b.Alerts.All() {
		if alert := (&txn.Record{Value: value, Millis: f.originals[record].Millis}); t.alerts.Fits(alert) {
			put(d, t.alerts, b.Records[record].Partition, alert)
		} else {
			bury(record, "alert", t.alerts)
			b.Tally.Alerts--
		}
	}
	fetched := 0
	for record, value := range b.Tagged.All() {
		if record >= fetched {
			fetched = f.prefetch(record)
		}
		original := &f.originals[record]
		tagged := &txn.Record{Key: original.Key, Value: value, Headers: original.Headers, Millis: original.Millis}
		if t.out.Fits(tagged) && !buried[record] {
			put(d, t.out, b.Records[record].Partition, tagged)
		} else {
			bury(record, "tagged record", t.out)
			b.Tally.Tagged--
			b.Tally.Discarded++
		}
	}
	for record, value := range b.DeadLetters.All() {
		if len(value) > t.deadLetters.MaxValue() {
			var letter struct{ Reason string }
			_ = json.Unmarshal(value, &letter) // the engine has just written it
			value = s.deadLetter(b, record, letter.Reason)
		}
		s.addDeadLetter(d, b, f, record, value)
	}
}

func (s sink) addDeadLetter(d *outbox.Draft, b *pipeline.Batch, f *flight, record int, value []byte) {
	put(d, s.topics.deadLetters, b.Records[record].Partition, &txn.Record{Value: value, Millis: f.originals[record].Millis})
}

// deadLetter returns one that keeps as much of the record as its topic takes.
func (s sink) deadLetter(b *pipeline.Batch, record int, reason string) []byte {
	limit := s.topics.deadLetters.MaxValue()
	for keep := limit; ; keep /= 2 {
		if value := b.DeadLetter(record, reason, keep).Append(nil); len(value) <= limit || keep == 0 {
			return value
		}
	}
}
