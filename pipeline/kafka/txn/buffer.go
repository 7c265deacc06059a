package txn

import (
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

// A Record is one to be written.
type Record struct {
	Key, Value []byte
	Headers    []*sarama.RecordHeader
	// Millis is the timestamp. Zero, or one that the topic would refuse, becomes the present.
	Millis int64
}

// size is an upper bound of the record's encoding.
func (r Record) size() int {
	n := recordOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += headerOverhead + len(h.Key) + len(h.Value)
	}
	return n
}

// A Buffer gathers the records of one transaction into record batches. It
// keeps its memory from one transaction to the next. The zero value is empty.
type Buffer struct {
	queues  map[*Target][]queue // by partition
	bytes   slabs[byte]
	records slabs[sarama.Record]

	size int
	now  int64 // when the first record came

	// Most records go where the one before went, which saves the map lookup.
	last       *Target
	lastQueues []queue
}

// A queue is one partition's batches, of which the last is being filled.
type queue struct {
	batches []*sarama.RecordBatch
	free    int   // bytes left in the last batch
	first   int64 // its first timestamp
	newest  int64 // and its greatest
}

// Size is about how many bytes the Buffer holds.
func (b *Buffer) Size() int { return b.size }

// Add appends a record to one of the target's partitions. Key and value
// are copied; the headers must not change until the transaction has ended.
func (b *Buffer) Add(to *Target, partition int32, r Record) {
	if b.size == 0 {
		b.now = time.Now().UnixMilli()
	}
	q := &b.queuesOf(to)[partition]
	size, millis := r.size(), to.stamp(r.Millis, b.now)
	if size > q.free {
		q.batches = append(q.batches, &sarama.RecordBatch{
			Version: 2, IsTransactional: true, Codec: to.codec, CompressionLevel: sarama.CompressionLevelDefault,
			FirstTimestamp: time.UnixMilli(millis),
		})
		q.free, q.first, q.newest = min(to.room, batchBytes), millis, 0
	}
	batch := q.batches[len(q.batches)-1]
	if millis > q.newest {
		q.newest, batch.MaxTimestamp = millis, time.UnixMilli(millis)
	}
	batch.LastOffsetDelta = int32(len(batch.Records))

	record := &b.records.take(1)[0]
	*record = sarama.Record{
		Key: b.keep(r.Key), Value: b.keep(r.Value), Headers: r.Headers,
		OffsetDelta: int64(batch.LastOffsetDelta), TimestampDelta: time.Duration(millis-q.first) * time.Millisecond,
	}
	batch.Records = append(batch.Records, record)
	q.free -= size
	b.size += size
}

// keep copies data. To Kafka, nil and empty differ.
func (b *Buffer) keep(data []byte) []byte {
	if len(data) == 0 {
		return data[:0:0]
	}
	kept := b.bytes.take(len(data))
	copy(kept, data)
	return kept
}

func (b *Buffer) queuesOf(to *Target) []queue {
	if to != b.last {
		if b.queues == nil {
			b.queues = map[*Target][]queue{}
		}
		if b.queues[to] == nil {
			b.queues[to] = make([]queue, to.Len())
		}
		b.last, b.lastQueues = to, b.queues[to]
	}
	return b.lastQueues
}

// batches returns what there is to write. Two targets may be the same topic.
func (b *Buffer) batches() map[cluster.Partition][]*sarama.RecordBatch {
	all := map[cluster.Partition][]*sarama.RecordBatch{}
	for to, queues := range b.queues {
		for i, q := range queues {
			if p := (cluster.Partition{Topic: to.Name, Index: int32(i)}); len(q.batches) > 0 {
				all[p] = append(all[p], q.batches...)
			}
		}
	}
	return all
}

// Reset empties the Buffer.
func (b *Buffer) Reset() {
	for _, queues := range b.queues {
		clear(queues)
	}
	for _, slab := range b.records.all[:b.records.used] {
		clear(slab) // lets go of the input that headers point into
	}
	b.bytes.reset()
	b.records.reset()
	b.size = 0
}
