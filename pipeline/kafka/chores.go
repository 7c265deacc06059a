package kafka

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"rulecast/internal/pause"
	"rulecast/pipeline/kafka/cluster"
)

const (
	checkpointPoll = 50 * time.Millisecond
	watchEvery     = time.Second
	trimEvery      = 10 * time.Second
	// stalledAfter is longer than a take-over, during which no progress is usual.
	stalledAfter = 30 * time.Second
)

// checkpoint writes shards to disk as they fall due, until ending ends.
func (s *session) checkpoint(ctx, ending context.Context) error {
	settle := func() error {
		if err := s.exclusively(ctx, func() error { return nil }); err != nil {
			return err
		}
		return s.outbox.Sync(ctx)
	}
	for pause.For(ending, checkpointPoll) {
		s.shards.Committed(s.outbox.Ends())
		if err := s.shards.CheckpointDue(settle); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// watch reports the lag, and calls end once the input has more partitions than were shared out.
// It leaves it to the session's other tasks to fail when Kafka is away.
func (s *session) watch(ctx context.Context, end func()) error {
	// This gives every partition an offset, which other instances may be waiting to see.
	if err := s.outbox.Sync(ctx); err != nil {
		return err
	}
	status := Status{Ready: true, Partitions: s.Partitions}
	var offsets cluster.Offsets
	for moved := time.Now(); ; {
		before := offsets
		offsets = s.outbox.Offsets()
		if ends, err := s.client.StableEnds(ctx, s.topics.in.Pick(s.Partitions)); err == nil {
			status.Lag = 0
			for p, end := range ends {
				status.Lag += max(end-offsets[p], 0)
			}
		}
		s.options.Report(status)
		if status.Lag == 0 || !maps.Equal(before, offsets) {
			moved = time.Now()
		} else if time.Since(moved) > stalledAfter {
			slog.Warn("events are waiting, and nothing is committed: look at the brokers, and at the group's other instances", "lag", status.Lag)
			moved = time.Now()
		}
		if topic, err := s.client.Describe(ctx, s.options.In); err == nil && topic.Len() > s.Total {
			end()
		}
		if !pause.For(ctx, watchEvery) {
			return context.Cause(ctx)
		}
	}
}

// trim deletes what the internal topics no longer need. Failing to costs only the brokers' disk.
func (s *session) trim(ctx context.Context) error {
	trimmed := cluster.Offsets{}
	for pause.For(ctx, trimEvery) {
		below, committed := s.shards.Expired(), s.outbox.Offsets()
		for _, p := range s.topics.asks.Pick(s.ownShards) {
			below[p] = committed[p]
		}
		for index, offset := range s.tracker.Needed() {
			below[cluster.Partition{Topic: s.topics.answers.Name, Index: index}] = offset
		}
		if maps.DeleteFunc(below, func(p cluster.Partition, offset int64) bool { return offset <= trimmed[p] }); len(below) == 0 {
			continue
		}
		// Answers are done with only once what they decided is committed, and by their partition's owner.
		if err := s.outbox.Sync(ctx); err != nil {
			return err
		}
		if err := s.client.Trim(ctx, below); err != nil && ctx.Err() == nil {
			slog.Warn("could not trim the internal topics, which will grow", "error", err)
		}
		maps.Copy(trimmed, below)
	}
	return context.Cause(ctx)
}
