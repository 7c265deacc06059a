package kafka

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/group"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/kafka/parcel"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/pipeline/kafka/txn"
	"rulecast/pipeline/state"
	"rulecast/pipeline/window"
)

const (
	// sharedRecords makes micro-batches large when each waits for three commits.
	sharedRecords = 2048
	// grace is how long micro-batches get to finish when a session ends. The
	// instances that owe them answers may have stopped, so the next owner finishes the rest.
	grace = 300 * time.Millisecond
	// exclusive is all of the gate.
	exclusive = math.MaxInt32
)

// A session is an instance's work in one generation of the group.
type session struct {
	*instance
	group.Assignment
	topics    *topics
	ownShards []int32

	input, asks, answers *fetch.Reader
	inputFrom            cluster.Offsets
	producer             *txn.Producer
	outbox               *outbox.Outbox
	tracker              *shuffle.Tracker
	resumed              []*shuffle.Wait // spans of earlier owners

	// The gate keeps the changelog in the order of counting. A micro-batch holds
	// a share from its first count until it is in the outbox; they pass both
	// places in order. Whoever else counts, or wants all counts in the outbox, takes all of it.
	gate *semaphore.Weighted
	// shuffled says that asks have gone to, or come from, another instance.
	shuffled atomic.Bool
	// unsettled is how many more micro-batches go through Kafka even if they ask only own shards.
	unsettled atomic.Int32

	flightsMu sync.Mutex
	flights   map[*pipeline.Batch]*flight
}

func newSession(in *instance, assignment group.Assignment) *session {
	return &session{instance: in, Assignment: assignment, gate: semaphore.NewWeighted(exclusive), flights: map[*pipeline.Batch]*flight{}}
}

func (s *session) alone() bool { return len(s.Partitions) == int(s.Total) }

// send adds messages to a transaction.
func (s *session) send(d *outbox.Draft, messages ...message) {
	for _, m := range messages {
		if m.to == s.topics.changelog {
			d.Position(m.partition)
		}
		parcel.Send(&d.Records, m.to, m.partition, s.Partitions[0], m.body)
	}
}

// countOn answers a pack on one of the own shards, and appends to log what the changelog needs of that.
func (s *session) countOn(log []message, shard int32, lane state.Lane, asks *window.Asks, answers *window.Answers) ([]message, error) {
	record, err := s.shards.Get(shard).Count(lane, asks, answers)
	if record != nil {
		log = append(log, message{s.topics.changelog, shard, record})
	}
	return log, err
}

// run works until ending ends, which it may cause by calling end. It returns
// errOver if all that was counted is committed.
func (s *session) run(ctx, ending context.Context, end func()) error {
	tasks, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, end)
	for _, task := range []func(context.Context) error{s.outbox.Run, s.input.Run, s.asks.Run, s.answers.Run, s.serve, s.receive, s.trim} {
		tasks.Go(func() error { return task(ctx) })
	}
	tasks.Go(func() error { return s.watch(ctx, end) })
	counter := newCounter(s)
	tasks.Go(func() error { return counter.crew.run(ctx) })

	drained := make(chan struct{})
	tasks.Go(func() error {
		defer close(drained)
		route := pipeline.Route{Source: newSource(ending, s), Counter: counter, Sink: sink{s}, Shards: int(s.topics.shards())}
		if !s.alone() {
			route.Depth, route.Records = outbox.MaxPending, sharedRecords // all of them may be waiting for answers
		}
		return s.options.Engine.Run(ctx, route)
	})
	tasks.Go(func() error {
		if err := s.checkpoint(ctx, ending); err != nil {
			return err
		}
		select {
		case <-drained:
		case <-time.After(grace):
		}
		// The gate stays shut, so nothing is counted after this commit.
		if err := s.gate.Acquire(ctx, exclusive); err != nil {
			return context.Cause(ctx)
		}
		if err := s.outbox.Sync(ctx); err != nil {
			return err
		}
		s.shards.Committed(s.outbox.Ends())
		return errOver
	})
	return tasks.Wait()
}

// exclusively runs f while no micro-batch is between counting and the outbox.
func (s *session) exclusively(ctx context.Context, f func() error) error {
	if err := s.gate.Acquire(ctx, exclusive); err != nil {
		return context.Cause(ctx)
	}
	if err := f(); err != nil {
		return err // with the gate shut: what f counted may be missing from the outbox
	}
	s.gate.Release(exclusive)
	return nil
}
