// Package pipeline moves events through the stages that judge them:
// decode, look up, count, decide and encode.
//
// Work moves in micro-batches, each under one Set. They are counted and written in the order in
// which they were read, so the number of workers changes no result.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"rulecast/ruleset"
)

// Rules gives the Set that is live, which must be loaded before an Engine runs.
type Rules interface {
	Current() *ruleset.Set
}

// Fixed are Rules that never change.
type Fixed struct{ Set *ruleset.Set }

// Current returns the Set.
func (f Fixed) Current() *ruleset.Set { return f.Set }

// A Source fills a Batch with what has arrived, waiting only for the first record.
// It returns io.EOF, with nothing in the Batch, to end the run.
type Source interface {
	Next(ctx context.Context, b *Batch) error
}

// A Counter answers a Batch's asks. Each method gets one Batch at a time, in the order they were read.
type Counter interface {
	// Count hands b.Windows to their shards.
	Count(ctx context.Context, b *Batch) error
	// Await returns once b.Windows are answered.
	Await(ctx context.Context, b *Batch) error
	// Cool answers b.Cooldowns.
	Cool(ctx context.Context, b *Batch) error
}

// A Sink takes finished Batches one at a time, in the order they were read.
// It must not keep their bytes, and publishes their tallies once they are written for good.
type Sink interface {
	Write(ctx context.Context, b *Batch) error
}

// An Engine judges events by its Rules. Its fields must not change while it runs.
type Engine struct {
	Rules   Rules
	MaskKey []byte
	Traffic *Traffic
	// KeepVerdicts lets the Sink call Batch.Verdict.
	KeepVerdicts bool
}

// A Route is what one run of an Engine is connected to.
type Route struct {
	Source  Source
	Counter Counter
	Sink    Sink
	Shards  int // 0: one
	Depth   int // micro-batches under way at once; 0: enough to keep every core busy
	Records int // the most in a micro-batch; 0: what suits a core's cache
}

// Run judges all that the Source gives, and returns once it is written or something has failed.
// Cancelling ctx abandons what is under way: to stop cleanly, end the Source.
func (e *Engine) Run(ctx context.Context, route Route) error {
	depth := route.Depth
	if depth == 0 {
		depth = runtime.GOMAXPROCS(0) + 4
	}
	r := run{Route: route, rules: e.Rules,
		reading: newTurns(depth), counting: newTurns(depth), awaiting: newTurns(depth), writing: newTurns(depth)}
	group, ctx := errgroup.WithContext(ctx)
	for seat := range depth {
		w := newWorker(e, max(route.Shards, 1))
		group.Go(func() error {
			for {
				if err := r.carry(ctx, seat, w); errors.Is(err, errDrained) {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

var errDrained = errors.New("the source has ended")

type run struct {
	Route
	rules                                Rules
	reading, counting, awaiting, writing turns
	drained                              bool // belongs to the reading turn
}

// carry takes one micro-batch through every stage, so that it stays in one core's cache.
func (r *run) carry(ctx context.Context, seat int, w *worker) error {
	b := &w.batch
	if err := r.reading.take(ctx, seat, func() error { return r.read(ctx, b) }); err != nil {
		return err
	}
	if b.Set == nil {
		return errDrained
	}
	w.decodeAndAsk(w.bury)
	if err := r.counting.take(ctx, seat, func() error { return r.Counter.Count(ctx, b) }); err != nil {
		return err
	}
	if err := r.awaiting.take(ctx, seat, func() error { return r.Counter.Await(ctx, b) }); err != nil {
		return err
	}
	w.decide()
	return r.writing.take(ctx, seat, func() error {
		if err := r.Counter.Cool(ctx, b); err != nil {
			return err
		}
		w.dropCooledAlerts()
		return r.Sink.Write(ctx, b)
	})
}

// read leaves b without a Set once the Source has ended. Taking the Set in turn keeps
// batch numbers from going down along the output.
func (r *run) read(ctx context.Context, b *Batch) error {
	b.reset(r.rules.Current(), cmp.Or(r.Records, usualRecords))
	if r.drained {
		return nil
	}
	switch err := r.Source.Next(ctx, b); {
	case err == io.EOF: //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
		r.drained, b.Set = true, nil
	case err != nil:
		return err
	case b.Set == nil:
		b.Set = r.rules.Current()
	}
	return nil
}
