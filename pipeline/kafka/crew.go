package kafka

import (
	"context"

	"golang.org/x/sync/errgroup"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/outbox"
	"rulecast/pipeline/state"
)

// A crew counts the windows of a session's own shards, each in its own goroutine. A shard can go on to
// the next micro-batch while others are still at this one, which keeps the cores busy.
type crew struct {
	session *session
	queues  map[int32]chan job // by shard
}

// A job is one shard's part of one micro-batch.
type job struct {
	*pipeline.Exchange
	done progress
}

// A progress has room for one report from each shard of a micro-batch: its changelog.
type progress chan []message

func newCrew(s *session) crew {
	c := crew{session: s, queues: map[int32]chan job{}}
	for _, shard := range s.ownShards {
		c.queues[shard] = make(chan job, outbox.MaxPending)
	}
	return c
}

// run works until ctx ends or a shard fails.
func (c crew) run(ctx context.Context) error {
	shards, ctx := errgroup.WithContext(ctx)
	for shard := range c.queues {
		shards.Go(func() error { return c.work(ctx, shard) })
	}
	return shards.Wait()
}

func (c crew) work(ctx context.Context, shard int32) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case j := <-c.queues[shard]:
			log, err := c.session.countOn(nil, shard, state.Windows, &j.Asks, &j.Answers)
			if err != nil {
				return err
			}
			j.done <- log
		}
	}
}

// start gives each shard its exchange, to be counted after those that it was given before.
func (c crew) start(ctx context.Context, exchanges []pipeline.Exchange) (progress, error) {
	done := make(progress, len(c.queues))
	for _, shard := range c.session.ownShards {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case c.queues[shard] <- job{&exchanges[shard], done}:
		}
	}
	return done, nil
}

// wait appends every shard's changelog to log. A nil progress has nothing to wait for.
func (p progress) wait(ctx context.Context, log []message) ([]message, error) {
	for range cap(p) {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case more := <-p:
			log = append(log, more...)
		}
	}
	return log, nil
}
