package fetch

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/IBM/sarama"
)

// A Record is a committed record. Its bytes are never reused.
type Record struct {
	Offset int64
	// Millis is the record's timestamp; negative if it has none.
	Millis int64
	*sarama.Record
}

// A Chunk is what one fetch brought of one partition.
type Chunk struct {
	Records []Record
	// Next is the offset at which the next chunk starts. Transaction markers
	// and aborted records can put it well past the last record.
	Next int64
	// More says that the broker already had records past Next.
	More bool
	// Backlog is about how many.
	Backlog int64
}

var errOldFormat = errors.New("it holds records in the format of Kafka 0.10 or older, which cannot be read")

// committed returns a block's records from offset on, without those of aborted transactions.
func committed(block *sarama.FetchResponseBlock, offset int64) (Chunk, error) {
	total := 0
	for _, set := range block.RecordsSet {
		if set.RecordBatch == nil {
			return Chunk{}, errOldFormat
		}
		total += len(set.RecordBatch.Records)
	}
	chunk := Chunk{Records: make([]Record, 0, total), Next: offset}

	upcoming := block.AbortedTransactions
	slices.SortFunc(upcoming, func(a, b *sarama.AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{} // by producer id
	for _, set := range block.RecordsSet {
		batch := set.RecordBatch
		if batch.PartialTrailingRecord {
			break
		}
		for len(upcoming) > 0 && upcoming[0].FirstOffset <= batch.LastOffset() {
			aborting[upcoming[0].ProducerID] = true
			upcoming = upcoming[1:]
		}
		switch {
		case batch.Control:
			delete(aborting, batch.ProducerID)
		case !batch.IsTransactional || !aborting[batch.ProducerID]:
			chunk.Records = appendBatch(chunk.Records, batch, offset)
		}
		chunk.Next = max(chunk.Next, batch.LastOffset()+1)
	}
	if len(block.RecordsSet) == 0 {
		chunk.Next = max(chunk.Next, afterEmptied(block))
	}
	chunk.More, chunk.Backlog = chunk.Next < block.LastStableOffset, max(block.LastStableOffset-chunk.Next, 0)
	return chunk, nil
}

// afterEmptied returns the offset after a block of nothing but batches that compaction has emptied, or 0 if
// it has no batch. Sarama leaves such batches out, and tells only its own consumer where they end.
func afterEmptied(block *sarama.FetchResponseBlock) int64 {
	next := reflect.Indirect(reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset"))
	if !next.CanInt() {
		return 0
	}
	return next.Int()
}

func appendBatch(dst []Record, batch *sarama.RecordBatch, from int64) []Record {
	first, appended := batch.FirstTimestamp.UnixMilli(), batch.MaxTimestamp.UnixMilli()
	for _, r := range batch.Records {
		record := Record{Offset: batch.FirstOffset + r.OffsetDelta, Millis: first + r.TimestampDelta.Milliseconds(), Record: r}
		if batch.LogAppendTime {
			record.Millis = appended
		}
		if record.Offset >= from {
			dst = append(dst, record)
		}
	}
	return dst
}
