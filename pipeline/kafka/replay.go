package kafka

import (
	"context"
	"io"
	"math"
	"sync"
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/merge"
	"rulecast/ruleset"
)

// A Range is the part of a topic that Kafka finds by its records' timestamps:
// in each partition, from the first record at or after From up to the first at or after Until.
type Range struct {
	Topic string
	// A zero From is the oldest record, and a zero Until the present end.
	From, Until time.Time
}

// A Replay is a pipeline.Source of a Range's committed records, in step by
// event time. It joins no group and writes nothing.
type Replay struct {
	topic    string
	from     cluster.Offsets
	total    int64
	merger   *merge.Merger
	reader   *fetch.Reader
	fetching context.Context
	stop     context.CancelCauseFunc
	fetcher  sync.WaitGroup
}

// OpenReplay starts to fetch a Range, until the Replay is closed or ctx ends. Options say how to read event times.
func OpenReplay(ctx context.Context, config cluster.Config, r Range, options ruleset.Options) (*Replay, error) {
	client := cluster.NewClient(config, cluster.RequestTimeout)
	defer client.Close()
	topic, err := findInput(ctx, client, r.Topic)
	if err != nil {
		return nil, err
	}
	offsetsAt := func(t time.Time, ifZero func(context.Context, []cluster.Partition) (cluster.Offsets, error)) (cluster.Offsets, error) {
		if t.IsZero() {
			return ifZero(ctx, topic.Partitions())
		}
		return client.At(ctx, topic.Partitions(), t)
	}
	from, err := offsetsAt(r.From, client.Starts)
	if err != nil {
		return nil, err
	}
	until, err := offsetsAt(r.Until, client.StableEnds)
	if err != nil {
		return nil, err
	}

	replay := &Replay{topic: r.Topic, from: from, merger: newMerger(options, len(from)), reader: fetch.NewReader(config, from)}
	for _, p := range topic.Partitions() {
		replay.merger.Add(p.Index, replay.reader.Stream(p), from[p], until[p])
		replay.total += max(until[p]-from[p], 0)
	}
	replay.fetching, replay.stop = context.WithCancelCause(ctx)
	replay.fetcher.Go(func() { replay.stop(replay.reader.Run(replay.fetching)) })
	return replay, nil
}

// Next fills b with the next records.
func (r *Replay) Next(ctx context.Context, b *pipeline.Batch) error {
	b.Topic = r.topic
	for {
		r.merger.Refill()
		if fill(b, r.merger, math.MaxInt64, func(fetch.Record) {}); len(b.Records) > 0 {
			return nil
		}
		if r.merger.Drained() {
			return io.EOF
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.fetching.Done():
			return context.Cause(r.fetching)
		case <-r.reader.Arrived():
		}
	}
}

// Progress returns how many of the Range's offsets have been read, and how many it has. It must not be called during Next.
func (r *Replay) Progress() (read, total int64) {
	for _, lane := range r.merger.Lanes() {
		read += lane.Offset() - r.from[cluster.Partition{Topic: r.topic, Index: lane.Partition}]
	}
	return read, r.total
}

// Close stops fetching.
func (r *Replay) Close() {
	r.stop(nil)
	r.fetcher.Wait()
}
