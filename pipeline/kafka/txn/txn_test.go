package txn_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"rulecast/integration/servers"
	"rulecast/integration/servers/servertest"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/merge"
	"rulecast/pipeline/kafka/txn"
)

// A writer is the only member of a new group, with a new topic of one partition.
type writer struct {
	testing.TB
	config    cluster.Config
	client    *cluster.Client
	partition cluster.Partition
	target    *txn.Target
	member    group.Member
	producer  *txn.Producer
}

func newWriter(t testing.TB, kafka *servers.Kafka, codec sarama.CompressionCodec, settings map[string]string) *writer {
	t.Helper()
	w := &writer{TB: t, config: cluster.Config{Brokers: kafka.Addrs(servers.Plain)}}
	w.client = cluster.NewClient(w.config, cluster.RequestTimeout)
	t.Cleanup(w.client.Close)
	topic, err := w.client.Ensure(t.Context(), servertest.Name("topic"), 1, settings)
	require.NoError(t, err)
	w.partition = topic.Partitions()[0]
	w.target, err = txn.NewTarget(t.Context(), w.client, topic, codec)
	require.NoError(t, err)

	membership := group.New(w.config, group.Options{Group: topic.Name, Instance: "only", Topic: topic.Name, SessionTimeout: 5 * time.Minute})
	t.Cleanup(membership.Close)
	assignment, err := membership.Join(t.Context())
	require.NoError(t, err)
	w.member = assignment.Member
	w.reopen()
	return w
}

func (w *writer) reopen() {
	producer, err := txn.Open(w.Context(), w.config, w.partition.Topic)
	require.NoError(w, err)
	w.Cleanup(producer.Close)
	w.producer = producer
}

func (w *writer) commit(as group.Member, offset int64, records ...txn.Record) error {
	var buffer txn.Buffer
	for _, r := range records {
		buffer.Add(w.target, 0, &r)
	}
	_, err := w.producer.Commit(w.Context(), &buffer, as, w.offset(offset))
	return err
}

func (w *writer) offset(n int64) group.Commits { return group.Commits{w.partition: {Offset: n}} }

func (w *writer) read(from int64) (records []txn.Record) {
	ends, err := w.client.Ends(w.Context(), []cluster.Partition{w.partition})
	require.NoError(w, err)
	require.NoError(w, fetch.Scan(w.Context(), w.config, w.partition, from, ends[w.partition], func(r fetch.Record) error {
		records = append(records, txn.Record{Key: r.Key, Value: r.Value, Headers: r.Headers, Millis: r.Millis})
		return nil
	}))
	return records
}

func (w *writer) values() (values []string) {
	for _, r := range w.read(0) {
		values = append(values, string(r.Value))
	}
	return values
}

func text(value string) txn.Record { return txn.Record{Value: []byte(value)} }

func TestEveryCodecKeepsRecordsAndTheirOrder(t *testing.T) {
	for _, codec := range []sarama.CompressionCodec{
		sarama.CompressionNone, sarama.CompressionGZIP, sarama.CompressionSnappy, sarama.CompressionLZ4, sarama.CompressionZSTD,
	} {
		t.Run(codec.String(), func(t *testing.T) {
			w := newWriter(t, servertest.SharedKafka(t), codec, map[string]string{"max.message.bytes": "20000"})
			now := time.Now().UnixMilli()
			var want []txn.Record
			for i := range 500 {
				want = append(want, txn.Record{
					Key: fmt.Append(nil, i), Value: bytes.Repeat([]byte{'x'}, 1+i), Millis: now - int64(i*7919%1000),
					Headers: []*sarama.RecordHeader{{Key: []byte("n"), Value: fmt.Append(nil, i)}},
				})
			}
			want = append(want, txn.Record{Key: []byte{}, Millis: now, Headers: []*sarama.RecordHeader{{Key: []byte{}}}})
			want = append(want, txn.Record{Value: []byte{}, Millis: now - 1<<36, Headers: []*sarama.RecordHeader{}})
			require.NoError(t, w.commit(w.member, 1, want...))
			require.Equal(t, want, w.read(0))
			require.Equal(t, want[7:], w.read(7), "from the middle of a batch")

			noise := make([]byte, w.target.MaxValue())
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			require.NoError(t, w.commit(w.member, 2, txn.Record{Value: noise}), "the largest record that is said to fit")
			require.False(t, w.target.Fits(&txn.Record{Value: make([]byte, len(noise)+1)}))
		})
	}
}

func TestAPastGenerationCommitsNothing(t *testing.T) {
	w := newWriter(t, servertest.SharedKafka(t), sarama.CompressionNone, nil)
	require.NoError(t, w.commit(w.member, 1, text("before")))

	past := w.member
	past.Generation--
	err := w.commit(past, 2, text("zombie"))
	require.ErrorIs(t, err, sarama.ErrIllegalGeneration)
	require.True(t, cluster.Recoverable(err))

	w.reopen()
	commits, err := group.Settled(t.Context(), w.client, w.member.Group, []cluster.Partition{w.partition})
	require.NoError(t, err)
	require.EqualValues(t, 1, commits[w.partition].Offset)
	require.NoError(t, w.commit(w.member, 3, text("after")))
	require.Equal(t, []string{"before", "after"}, w.values())
}

func TestOpenFencesTheEarlierProducer(t *testing.T) {
	w := newWriter(t, servertest.SharedKafka(t), sarama.CompressionNone, nil)
	earlier := *w
	w.reopen()
	require.ErrorIs(t, earlier.commit(w.member, 1, text("zombie")), sarama.ErrProducerFenced)
	require.NoError(t, w.commit(w.member, 1, text("owner")))
	require.Equal(t, []string{"owner"}, w.values())
}

func TestATimestampThatTheTopicRefusesBecomesThePresent(t *testing.T) {
	w := newWriter(t, servertest.SharedKafka(t), sarama.CompressionNone, map[string]string{"message.timestamp.after.max.ms": "3600000"})
	start := time.Now()
	require.NoError(t, w.commit(w.member, 1, txn.Record{Value: []byte("x"), Millis: start.AddDate(1, 0, 0).UnixMilli()}))
	require.WithinRange(t, time.UnixMilli(w.read(0)[0].Millis), start.Truncate(time.Second), time.Now())
}

func TestReadersKnowTheBacklog(t *testing.T) {
	const records = 40 // many chunks
	w := newWriter(t, servertest.SharedKafka(t), sarama.CompressionNone, nil)
	require.NoError(t, w.commit(w.member, 1, slices.Repeat([]txn.Record{{Value: make([]byte, 400_000)}}, records)...))
	require.Len(t, w.read(0), records)

	reader, merger := fetch.NewReader(w.config, cluster.Offsets{w.partition: 0}), merge.New(nil)
	merger.Add(0, reader.Stream(w.partition), 0, merge.NoEnd)
	ctx, stop := context.WithCancelCause(t.Context())
	var fetching sync.WaitGroup
	fetching.Go(func() { stop(reader.Run(ctx)) })
	defer fetching.Wait()
	defer stop(nil)
	for _, ready := merger.Peek(); !ready; _, ready = merger.Peek() {
		select {
		case <-reader.Arrived():
			merger.Refill()
		case <-ctx.Done():
			t.Fatal(context.Cause(ctx))
		}
	}
	require.InDelta(t, records*3/4, merger.Backlog(), records/4)
}

func TestReadingNeverJumpsOverDeletedRecords(t *testing.T) {
	w := newWriter(t, servertest.SharedKafka(t), sarama.CompressionNone, nil)
	require.NoError(t, w.commit(w.member, 1, text("a"), text("b"), text("c")))
	require.NoError(t, w.client.Trim(t.Context(), cluster.Offsets{w.partition: 2}))

	err := fetch.Scan(t.Context(), w.config, w.partition, 1, 3, func(fetch.Record) error { return nil })
	require.Equal(t, &fetch.OutOfRangeError{Partition: w.partition, Offset: 1}, err)
}
