package kafka

import (
	"rulecast/internal/cache"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/kafka/txn"
)

// A flight is what a session knows of a micro-batch, beside what the engine does.
type flight struct {
	originals []fetch.Record // by record
	moves     []move
	// hurry says that nothing more can be read just now, so there is no point in a larger transaction.
	hurry   bool
	backlog int64 // offsets that were left to fetch

	counting progress // of own shards, unless the micro-batch is pending or empty

	// pending says that the answers come through Kafka, for the spans in waits.
	pending bool
	waits   []*shuffle.Wait
	written chan struct{} // closed once a pending micro-batch is in the outbox

	// messages go into the transaction that has the micro-batch's output.
	messages []message
}

// A move is what a micro-batch read of one partition: the offsets [from, to), up to an event time.
type move struct {
	partition      int32
	from, to, time int64
}

// A message is for one partition of an internal topic.
type message struct {
	to        *txn.Target
	partition int32
	body      []byte
}

// flightOf returns the same flight for as long as the engine reuses b.
func (s *session) flightOf(b *pipeline.Batch) *flight {
	s.flightsMu.Lock()
	defer s.flightsMu.Unlock()
	if s.flights[b] == nil {
		s.flights[b] = new(flight)
	}
	return s.flights[b]
}

// prefetch brings the keys and headers of some records back into the cache, and returns the first that it has left.
func (f *flight) prefetch(from int) (to int) {
	next := f.originals[from:min(from+cache.Group, len(f.originals))]
	for i := range next {
		cache.PrefetchOne(next[i].Record)
	}
	for i := range next {
		cache.PrefetchStart(next[i].Key, 1)
	}
	return from + len(next)
}

func (f *flight) reset() {
	clear(f.originals)
	clear(f.messages)
	*f = flight{originals: f.originals[:0], moves: f.moves[:0], messages: f.messages[:0]}
}

// advance notes the move in its partition's position, but for the offset.
func (m move) advance(d *outbox.Draft, batch int64) *outbox.Position {
	position := d.Position(m.partition)
	position.Time, position.Batch = m.time, batch
	return position
}
