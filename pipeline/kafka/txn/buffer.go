package txn

import (
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

// A Buffer gathers records into record batches, and compresses each as soon
// as it is full, while it is still in the processor's cache.
// It keeps its memory from one use to the next. The zero value is empty.
type Buffer struct {
	queues map[*Target][]queue // by partition
	sealed []byte              // the bytes of the batches that are full
	size   int
	now    int64 // when the first record came

	// Most records go where the one before went, which saves the map lookup.
	last       *Target
	lastQueues []queue
}

// A queue is one partition's batches.
type queue struct {
	sealed []*sarama.RecordBatch
	open   batch
	most   int // the size of the largest, as encoded
}

// Size is about how many bytes the Buffer holds.
func (b *Buffer) Size() int { return b.size }

// Add appends a copy of a record to one of the target's partitions.
func (b *Buffer) Add(to *Target, partition int32, r *Record) {
	if b.size == 0 {
		b.now = time.Now().UnixMilli()
	}
	q := &b.queuesOf(to)[partition]
	if len(q.open.encoded)+r.size() > min(to.room, batchBytes) {
		b.seal(q, to.codec)
	}
	before := len(q.open.encoded)
	q.open.add(r, to.stamp(r.Millis, b.now))
	b.size += len(q.open.encoded) - before
}

func (b *Buffer) seal(q *queue, codec sarama.CompressionCodec) {
	if q.open.records == 0 {
		return
	}
	const pointerSize = 8
	encoded, records, before := len(q.open.encoded), q.open.records, len(b.sealed)
	q.sealed, q.most = append(q.sealed, q.open.seal(codec, &b.sealed)), max(q.most, encoded)
	b.size += len(b.sealed) - before + pointerSize*records - encoded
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
		for i := range queues {
			b.seal(&queues[i], to.codec)
			if p := (cluster.Partition{Topic: to.Name, Index: int32(i)}); len(queues[i].sealed) > 0 {
				all[p] = append(all[p], queues[i].sealed...)
			}
		}
	}
	return all
}

// Reset empties the Buffer.
func (b *Buffer) Reset() {
	for _, queues := range b.queues {
		for i, q := range queues {
			queues[i] = queue{open: batch{encoded: recycle(q.open.encoded, q.most)}}
		}
	}
	b.sealed, b.size = recycle(b.sealed, len(b.sealed)), 0
}

// recycle keeps a burst from pinning its memory for good.
func recycle(buffer []byte, used int) []byte {
	const spare = 16 << 10
	if cap(buffer) > 8*used+spare {
		return nil
	}
	return buffer[:0]
}
