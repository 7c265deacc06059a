package pipeline

import (
	"math"
	"slices"

	"rulecast/enrich"
	"rulecast/internal/cache"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

const (
	// NoTime is the Time of a Record whose event must bring its own.
	NoTime = math.MinInt64

	// usualRecords makes a micro-batch outlast the waking of another core, and still fit the cache.
	usualRecords = 1024
	minRecords   = 16
	// maxCells bounds a micro-batch's field and window values, however many of them the rules read.
	maxCells = 1 << 15
	// maxKeptBytes keeps one huge event from pinning its buffers for good.
	maxKeptBytes = 4 << 20
)

// A Record is one input as it was read.
type Record struct {
	Value     []byte
	Offset    int64
	Time      int64 // stands in for a missing time field
	Partition int32
}

// An Exchange is what one micro-batch asks of one shard, and what that answers.
type Exchange struct {
	Asks    window.Asks
	Answers window.Answers
}

// DropAnswers is for a Counter that does not answer every shard: the exchanges still hold an earlier micro-batch's answers.
func DropAnswers(exchanges []Exchange) {
	for shard := range exchanges {
		exchanges[shard].Answers.Items = exchanges[shard].Answers.Items[:0]
	}
}

// A Batch is a micro-batch on its way through the stages. It is reused, and all its bytes with it.
type Batch struct {
	// Filled by the Source.
	Topic   string
	Records []Record
	Buffer  []byte       // the Source's to keep the records' bytes in
	Set     *ruleset.Set // left nil: the current one

	// Answered by the Counter, by shard. A window's ask names its record; a cooldown's, its alert.
	Windows, Cooldowns []Exchange

	// Read by the Sink.
	Tagged, Alerts, DeadLetters Output
	Tally                       Tally

	limit    int
	subjects []subject        // by record
	rows     []event.Value    // by record, then field slot
	lookups  [][]byte         // by record, then lookup
	readings []enrich.Reading // by record, then window slot
	verdicts []enrich.Verdict // by record, if they are kept
}

// A subject is what decoding learned of a record.
type subject struct {
	event []byte // nil: blank, or a dead letter
	shape event.Shape
	time  int64
}

// Full reports whether the Source should leave further records to the next Batch.
func (b *Batch) Full() bool { return len(b.Records) >= b.limit }

// Source returns where a record was read.
func (b *Batch) Source(record int) enrich.Source {
	return enrich.Source{Topic: b.Topic, Partition: b.Records[record].Partition, Offset: b.Records[record].Offset}
}

// DeadLetter returns the dead letter of a record, with at most keep bytes of it.
func (b *Batch) DeadLetter(record int, reason string, keep int) enrich.DeadLetter {
	raw := b.Records[record].Value
	return enrich.DeadLetter{Reason: reason, Source: b.Source(record), Raw: raw[:min(keep, len(raw))], Truncated: len(raw) > keep}
}

// reset empties b, with room for as many records as suit the Set that is likely to judge them.
func (b *Batch) reset(likely *ruleset.Set, most int) {
	b.Records, b.Buffer, b.Set = b.Records[:0], recycle(b.Buffer), nil
	b.Tagged.reset()
	b.Alerts.reset()
	b.DeadLetters.reset()
	b.Tally.Reset()
	b.limit = min(max(maxCells/(likely.Width+likely.WindowWidth+len(likely.Lookups)), minRecords), most)
}

// layOut makes room for what the Set reads of each record.
func (b *Batch) layOut() {
	n := len(b.Records)
	b.subjects = blank(b.subjects, n)
	b.rows = slices.Grow(b.rows[:0], n*b.Set.Width)[:n*b.Set.Width] // cleared as they are filled
	b.lookups = blank(b.lookups, n*len(b.Set.Lookups))
	b.readings = blank(b.readings, n*b.Set.WindowWidth)
}

func (b *Batch) rowOf(record int) []event.Value { return nth(b.rows, record, b.Set.Width) }
func (b *Batch) lookupsOf(record int) [][]byte  { return nth(b.lookups, record, len(b.Set.Lookups)) }

func (b *Batch) readingsOf(record int) []enrich.Reading {
	return nth(b.readings, record, b.Set.WindowWidth)
}

// prefetch brings back what was decoded of a record. Counting has pushed it out of the cache.
func (b *Batch) prefetch(record int) {
	const lines = 8
	if record < len(b.subjects) {
		cache.PrefetchStart(b.subjects[record].event, lines)
		cache.PrefetchStart(b.rowOf(record), lines)
		for _, found := range b.lookupsOf(record) {
			cache.PrefetchStart(found, lines)
		}
	}
}

func nth[T any](cells []T, row, width int) []T { return cells[row*width : (row+1)*width] }

func blank[T any](cells []T, n int) []T { return append(cells[:0], make([]T, n)...) }

func recycle(buf []byte) []byte {
	if cap(buf) > maxKeptBytes {
		return nil
	}
	return buf[:0]
}
