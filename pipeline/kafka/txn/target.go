package txn

import (
	"context"
	"math"
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
)

const (
	// usualLimit is a broker's for a batch, unless it is told otherwise.
	usualLimit = 1 << 20
	// batchBytes makes a batch's overhead negligible, and lets it stay in the processor's cache.
	batchBytes = 512 << 10
	// maxMillis is the last timestamp that sarama, which counts in nanoseconds, can write.
	maxMillis = math.MaxInt64 / int64(time.Millisecond)
)

// A Target is a topic to write to, with the limits that its brokers enforce.
type Target struct {
	cluster.Topic
	Settings cluster.Settings

	codec sarama.CompressionCodec
	// room is how many bytes of records fit a batch.
	room int
	// before and after bound a timestamp's distance from the broker's clock, in milliseconds.
	before, after int64
}

// NewTarget reads a topic's limits.
func NewTarget(ctx context.Context, client *cluster.Client, topic cluster.Topic, codec sarama.CompressionCodec) (*Target, error) {
	settings, err := client.Settings(ctx, topic.Name)
	if err != nil {
		return nil, err
	}
	room := min(settings.Int("max.message.bytes", usualLimit), settings.Int("segment.bytes", math.MaxInt32), int64(sarama.MaxRequestSize/2))
	room -= batchOverhead
	if codec != sarama.CompressionNone || settings["compression.type"] != "producer" {
		room -= 64 + room/256 // data that does not compress grows a little
	}
	either := settings.Int("message.timestamp.difference.max.ms", math.MaxInt64)
	return &Target{
		Topic: topic, Settings: settings, codec: codec, room: int(room),
		before: min(either, settings.Int("message.timestamp.before.max.ms", math.MaxInt64)),
		after:  min(either, settings.Int("message.timestamp.after.max.ms", math.MaxInt64)),
	}, nil
}

// MaxValue is the length of the longest value that a record without key and headers can have.
func (t *Target) MaxValue() int { return t.room - recordOverhead }

// Fits reports whether the topic takes a record of this size.
func (t *Target) Fits(r *Record) bool { return r.size() <= t.room }

// stamp returns millis if the topic would accept it, else now. The margin
// covers the time until the write, and clocks that differ.
func (t *Target) stamp(millis, now int64) int64 {
	const margin = 60_000
	if millis <= 0 || millis > maxMillis || now-millis > t.before-margin || millis-now > t.after-margin {
		return now
	}
	return millis
}
