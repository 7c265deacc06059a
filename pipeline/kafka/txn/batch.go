package txn

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"time"

	"github.com/IBM/sarama"
)

const (
	batchOverhead  = 61
	recordOverhead = 1 + 4*binary.MaxVarintLen32 + 2*binary.MaxVarintLen64
	headerOverhead = 2 * binary.MaxVarintLen32
)

// A Record is one to be written.
type Record struct {
	Key, Value []byte
	Headers    []*sarama.RecordHeader
	// Millis is the timestamp. Zero, or one that the topic would refuse, becomes the present.
	Millis int64
}

// size is an upper bound of the record's encoding.
func (r *Record) size() int {
	n := recordOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += headerOverhead + len(h.Key) + len(h.Value)
	}
	return n
}

// A batch holds records as Kafka stores them. Left to sarama, each would be copied three times
// more, through new buffers, which costs as much as compressing it.
type batch struct {
	encoded       []byte
	records       int
	first, newest int64 // timestamps
}

func (b *batch) add(r *Record, millis int64) {
	if b.records == 0 {
		b.first = millis
	}
	b.encoded = appendRecord(b.encoded, r, millis-b.first, int64(b.records))
	b.records, b.newest = b.records+1, max(b.newest, millis)
}

// seal empties b into a batch that sarama sends as it is, and whose bytes it appends to store.
func (b *batch) seal(codec sarama.CompressionCodec, store *[]byte) *sarama.RecordBatch {
	sealed := &sarama.RecordBatch{
		Version: 2, IsTransactional: true, Codec: codec,
		FirstTimestamp: time.UnixMilli(b.first), MaxTimestamp: time.UnixMilli(b.newest),
		LastOffsetDelta: int32(b.records - 1),
		Records:         make([]*sarama.Record, b.records), // only counted
	}
	start := len(*store)
	*store = appendCompressed(*store, codec, b.encoded)
	// This is where sarama keeps what it has encoded itself, for a retry. It offers no other way in.
	cache := reflect.ValueOf(sealed).Elem().FieldByName("compressedRecords")
	reflect.NewAt(cache.Type(), cache.Addr().UnsafePointer()).Elem().SetBytes((*store)[start:])

	*b = batch{encoded: b.encoded[:0]}
	return sealed
}

// appendRecord is given the record's timestamp and offset as steps from those of the batch's first.
func appendRecord(dst []byte, r *Record, millis, offset int64) []byte {
	const attributes = 0
	headers := int64(len(r.Headers))
	length := 1 + varintSize(millis) + varintSize(offset) + bytesSize(r.Key) + bytesSize(r.Value) + varintSize(headers)
	for _, h := range r.Headers {
		length += bytesSize(h.Key) + bytesSize(h.Value)
	}
	dst = append(binary.AppendVarint(dst, int64(length)), attributes)
	dst = binary.AppendVarint(binary.AppendVarint(dst, millis), offset)
	dst = binary.AppendVarint(appendBytes(appendBytes(dst, r.Key), r.Value), headers)
	for _, h := range r.Headers {
		dst = appendBytes(appendBytes(dst, h.Key), h.Value)
	}
	return dst
}

// appendBytes keeps nil and empty apart, as Kafka does.
func appendBytes(dst, data []byte) []byte {
	if data == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func bytesSize(data []byte) int { return varintSize(int64(len(data))) + len(data) }

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }
