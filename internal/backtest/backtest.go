// Package backtest judges the same events under two Sets, and reports the difference.
//
// It reads its input once, and each Set has an engine and windows of its own, so each side's
// verdicts are those of a plain replay. A sample has the masks of both sides.
package backtest

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/pipeline/state"
	"rulecast/ruleset"
)

// Options describe a backtest.
type Options struct {
	Before, After *ruleset.Set
	MaskKey       []byte
	State         state.Options // the two sides share its Memory
	Samples       int           // for each kind of difference

	// These take what is written under After.
	Alerts, DeadLetters io.Writer
}

// Run judges all that the source gives.
func Run(ctx context.Context, source pipeline.Source, o Options) (*Report, error) {
	before, after := o.engine(o.Before), o.engine(o.After)
	tally := newTally(o)
	link := &link{
		offered: make(chan *pipeline.Batch), compared: make(chan struct{}, 1), tally: tally,
		before: &lines.Sink{Tagged: io.Discard, Alerts: io.Discard, DeadLetters: io.Discard, Traffic: before.Traffic},
		after:  &lines.Sink{Tagged: io.Discard, Alerts: o.Alerts, DeadLetters: o.DeadLetters, Traffic: after.Traffic},
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(link.offered)
		return o.run(ctx, before, source, sinkFunc(link.offer))
	})
	group.Go(func() error { return o.run(ctx, after, link, sinkFunc(link.compare)) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return tally.report(before.Traffic.Totals(), after.Traffic.Totals()), nil
}

func (o Options) engine(set *ruleset.Set) *pipeline.Engine {
	return &pipeline.Engine{Rules: pipeline.Fixed{Set: set}, MaskKey: o.MaskKey, Traffic: new(pipeline.Traffic), KeepVerdicts: true}
}

func (o Options) run(ctx context.Context, engine *pipeline.Engine, source pipeline.Source, sink pipeline.Sink) (err error) {
	o.State.Memory /= 2
	store, err := state.Open(o.State)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return lines.Run(ctx, engine, store, source, sink)
}

type sinkFunc func(context.Context, *pipeline.Batch) error

func (f sinkFunc) Write(ctx context.Context, b *pipeline.Batch) error { return f(ctx, b) }

// A link is the first engine's Sink and the second one's Source. The first keeps each micro-batch
// until the second has judged it too, so that neither its records nor its verdicts are copied.
type link struct {
	offered  chan *pipeline.Batch
	compared chan struct{}
	lent     *pipeline.Batch

	before, after pipeline.Sink
	tally         *tally
}

func (l *link) offer(ctx context.Context, b *pipeline.Batch) error {
	select {
	case l.offered <- b:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-l.compared:
		return l.before.Write(ctx, b)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *link) Next(ctx context.Context, b *pipeline.Batch) error {
	select {
	case lent, ok := <-l.offered:
		if !ok {
			return io.EOF
		}
		l.lent, b.Topic, b.Records = lent, lent.Topic, append(b.Records, lent.Records...)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *link) compare(ctx context.Context, b *pipeline.Batch) error {
	for i := range b.Records {
		if before, after := l.lent.Verdict(i), b.Verdict(i); before != nil && after != nil {
			l.tally.add(b.Source(i), before, after)
		}
	}
	if err := l.after.Write(ctx, b); err != nil {
		return err
	}
	l.compared <- struct{}{}
	return nil
}
