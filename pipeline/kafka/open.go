package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/kafka/txn"
)

// batchPatience is how long an instance waits for the group's rule batch before it asks why, and between warnings.
const batchPatience = 5 * time.Second

// openSession is the one way to start work, whether first, after a rebalance,
// after an error or after a crash. The order matters: fence the earlier
// owners, wait until their offsets are settled, and only then read their state.
func (in *instance) openSession(ctx context.Context, assignment group.Assignment) (_ *session, err error) {
	started := time.Now()
	s := newSession(in, assignment)
	if s.topics, err = in.prepareTopics(ctx); err != nil {
		return nil, err
	}
	if s.topics.in.Len() < assignment.Total {
		return nil, fmt.Errorf("topic %s: %w", in.options.In, sarama.ErrUnknownTopicOrPartition) // a broker that lags behind
	}
	s.ownShards = slices.DeleteFunc(slices.Clone(s.Partitions), func(index int32) bool { return index >= s.topics.shards() })

	// An instance writes under the id of its first partition. Claiming those of
	// all its partitions ends a dead instance's transaction without waiting for its timeout.
	var ids []string
	for _, index := range s.Partitions {
		ids = append(ids, fmt.Sprintf("%s-%d", in.options.Group, index))
	}
	if s.producer, err = txn.Open(ctx, in.options.Cluster, ids...); err != nil {
		return nil, err
	}
	if err := s.restore(ctx); err != nil {
		s.producer.Close()
		return nil, err
	}
	slog.Info("reading events from Kafka", "topic", in.options.In, "partitions", s.Partitions,
		"pending_spans", len(s.resumed), "restored_in", time.Since(started).Round(time.Millisecond))
	return s, nil
}

func (s *session) restore(ctx context.Context) error {
	inputs, asks := s.topics.in.Pick(s.Partitions), s.topics.asks.Pick(s.ownShards)
	all := slices.Concat(inputs, asks)
	commits, err := group.Settled(ctx, s.client, s.Group, all)
	if err != nil {
		return err
	}
	starts, err := s.client.Starts(ctx, all)
	if err != nil {
		return err
	}
	if err := s.shards.Restore(ctx, s.client, s.topics.changelog.Topic, s.ownShards); err != nil {
		return err
	}

	if err := s.checkOffsets(all, commits); err != nil {
		return err
	}
	positions := map[int32]*outbox.Position{}
	for _, p := range inputs {
		if positions[p.Index], err = s.position(p, commits, starts[p]); err != nil {
			return err
		}
	}
	if err := s.awaitBatch(ctx, positions); err != nil {
		return err
	}
	if err := s.expectAnswers(ctx, positions); err != nil {
		return err
	}

	s.inputFrom = cluster.Offsets{}
	for _, p := range inputs {
		s.inputFrom[p] = positions[p.Index].Asked()
	}
	asksFrom := cluster.Offsets{}
	for _, p := range asks {
		if asksFrom[p] = starts[p]; commits[p].Offset > 0 {
			asksFrom[p] = commits[p].Offset
		}
	}
	s.input, s.asks = fetch.NewReader(s.options.Cluster, s.inputFrom), fetch.NewReader(s.options.Cluster, asksFrom)
	s.outbox = outbox.New(outbox.Options{
		Producer: s.producer, Member: s.Member, Input: s.options.In, Positions: positions, Traffic: s.options.Engine.Traffic,
	})
	// From its first count on, a shard thus has an offset in the asks topic, even if it is never asked.
	return s.outbox.Add(ctx, func(d *outbox.Draft) {
		for p, offset := range asksFrom {
			d.Commit(p, offset)
		}
	})
}

// checkOffsets refuses to read a shard's input or asks from the start once it has counted some.
func (s *session) checkOffsets(partitions []cluster.Partition, commits group.Commits) error {
	for _, p := range partitions {
		_, committed := commits[p]
		if shard := s.shards.Get(p.Index); !committed && shard != nil && shard.Used() {
			return fmt.Errorf("group %[1]s has state, but no offset in %[2]s: the offset expired or was deleted, and starting over would count events twice. "+
				"With kafka-consumer-groups.sh --group %[1]s --reset-offsets, set --topic %[3]s to where it should go on and --topic %[4]s --to-latest, "+
				"or start afresh with another --group and --state-dir", s.Group, p, s.options.In, s.topics.asks.Name)
		}
	}
	return nil
}

// position returns where an input partition goes on: at its oldest record if the group is new to it.
func (s *session) position(p cluster.Partition, commits group.Commits, oldest int64) (*outbox.Position, error) {
	commit, ok := commits[p]
	if !ok {
		commit.Offset = oldest
	}
	position, err := outbox.ParsePosition(commit)
	if err != nil {
		return nil, fmt.Errorf("group %s in %s: %w", s.Group, p, err)
	}
	if position.Shards != 0 && position.Shards != s.topics.shards() {
		return nil, fmt.Errorf("topic %s had %d partitions and now has %d, so keys cannot be found in it: start afresh with another --group and --state-dir",
			s.topics.changelog.Name, position.Shards, s.topics.shards())
	}
	position.Shards = s.topics.shards()
	return &position, nil
}

// awaitBatch keeps the batch number from going down along a partition.
func (s *session) awaitBatch(ctx context.Context, positions map[int32]*outbox.Position) error {
	var batch int64
	for _, position := range positions {
		batch = max(batch, position.Batch)
	}
	rules := s.options.Rules
	for {
		patience, cancel := context.WithTimeout(ctx, batchPatience)
		err := rules.Wait(patience, batch)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if rules.Lacks(ctx, batch) {
			return fmt.Errorf("group %[1]s has reached rule batch %[2]d, which the database does not have: check --mysql. If the database was made anew or restored, "+
				"stop the group and run kafka-consumer-groups.sh --group %[1]s --topic %[3]s --reset-offsets --to-current --execute", s.Group, batch, s.options.In)
		}
		slog.Warn("waiting for the rule batch that the group has reached: check that --mysql answers", "group_batch", batch, "own_batch", rules.Current().Batch)
	}
}

// expectAnswers takes up the spans that earlier owners asked and did not decide.
func (s *session) expectAnswers(ctx context.Context, positions map[int32]*outbox.Position) error {
	offsets, err := s.client.StableEnds(ctx, s.topics.answers.Pick(s.Partitions))
	if err != nil {
		return err
	}
	from := map[int32]int64{}
	for p := range offsets {
		if pending := positions[p.Index].Pending; len(pending) > 0 {
			offsets[p] = pending[0].Answers
		}
		from[p.Index] = offsets[p]
	}
	s.answers, s.tracker = fetch.NewReader(s.options.Cluster, offsets), shuffle.NewTracker(from)
	for index, position := range positions {
		start := position.Offset
		for _, span := range position.Pending {
			s.resumed = append(s.resumed, s.tracker.Expect(index, start, span))
			start = span.End
		}
	}
	return nil
}
