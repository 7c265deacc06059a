package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"rulecast/integration/bench/workload"
	"rulecast/integration/servers"
)

// topics are those of one run.
type topics struct{ in, out, alerts string }

func (b *bench) newTopic(ctx context.Context, prefix string, partitions int) (string, error) {
	if err := b.needKafka(ctx); err != nil {
		return "", err
	}
	topic := b.name(prefix)
	return topic, servers.CreateTopic(ctx, b.admin, topic, partitions, nil)
}

func (b *bench) newOutputs(ctx context.Context, in string, partitions int) (t topics, err error) {
	t.in = in
	if t.out, err = b.newTopic(ctx, "tagged", partitions); err == nil {
		t.alerts, err = b.newTopic(ctx, "alerts", partitions)
	}
	return t, err
}

// dropTopics frees their disk space, and spares later runs the writing of their pages.
func (b *bench) dropTopics(names ...string) error {
	admin, err := sarama.NewClusterAdminFromClient(b.admin)
	if err != nil {
		return err
	}
	for _, name := range names {
		err = errors.Join(err, admin.DeleteTopic(name))
	}
	return err
}

// inputTopic holds the fixture's events, keyed by user.
func (b *bench) inputTopic(ctx context.Context, f *fixture) (string, error) {
	if f.topic != "" {
		return f.topic, nil
	}
	topic, err := b.newTopic(ctx, "orders", f.partitions)
	if err != nil {
		return "", err
	}
	if err := b.produce(ctx, f, topic, 50*time.Millisecond, func(int) error { return nil }); err != nil {
		return "", err
	}
	syscall.Sync()
	f.topic = topic
	return topic, nil
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "lz4": kgo.Lz4Compression(), "snappy": kgo.SnappyCompression(), "zstd": kgo.ZstdCompression(),
}

var errEnough = errors.New("enough events")

// produce writes the fixture's events. Before each it calls due, which may wait, or end it with errEnough.
func (b *bench) produce(ctx context.Context, f *fixture, topic string, linger time.Duration, due func(position int) error) error {
	file, err := f.file()
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.Addrs(servers.Plain)...), kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(codecs[b.Compression]), kgo.ProducerLinger(linger), kgo.MaxBufferedRecords(50_000))
	if err != nil {
		return err
	}
	defer client.Close()
	var failure atomic.Pointer[error]
	written := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(new(err))
		}
	}
	position := 0
	err = eachLine(file, func(line []byte) error {
		if err := due(position); err != nil {
			return err
		}
		position++
		event := bytes.Clone(line)
		client.Produce(ctx, &kgo.Record{Key: workload.User(event), Value: event, Timestamp: workload.Time(event)}, written)
		return ctx.Err()
	})
	if err == nil || errors.Is(err, errEnough) {
		err = client.Flush(ctx)
	}
	if failed := failure.Load(); failed != nil {
		return *failed
	}
	return err
}

// consume passes on a topic's first n committed records.
func (b *bench) consume(ctx context.Context, topic string, n int, visit func(value []byte) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.Addrs(servers.Plain)...), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	for n > 0 {
		pollCtx, cancel := context.WithTimeout(ctx, stallLimit)
		fetches := client.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("%d records short in %s: %w", n, topic, err)
		}
		for record := range fetches.RecordsAll() {
			if err := visit(record.Value); err != nil {
				return err
			}
			n--
		}
	}
	return nil
}

// endOffsets adds up the partitions' ends in one request. It counts records whose transaction is
// still open, so that an engine loses nothing by committing seldom.
func (b *bench) endOffsets(topic string, partitions int) (sum int64, err error) {
	leader, err := b.admin.Leader(topic, 0) // of them all: there is one broker
	if err != nil {
		return 0, err
	}
	request := sarama.NewOffsetRequest(b.admin.Config().Version)
	for partition := range int32(partitions) {
		request.AddBlock(topic, partition, sarama.OffsetNewest, 1)
	}
	response, err := leader.GetAvailableOffsets(request)
	if err != nil {
		return 0, err
	}
	for _, block := range response.Blocks[topic] {
		if !errors.Is(block.Err, sarama.ErrNoError) {
			return 0, block.Err
		}
		sum += block.Offset
	}
	return sum, nil
}
