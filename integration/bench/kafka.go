package main

import (
	"context"
	"errors"
	"math"

	"golang.org/x/sync/errgroup"

	"rulecast/integration/bench/flink"
	"rulecast/integration/servers"
)

// runOnKafka is `rulecast run`, working off a topic that already holds the events.
func (b *bench) runOnKafka(f *fixture, flags ...string) engine {
	return engine{"rulecast run on Kafka", func(ctx context.Context, w *servers.Workspace) (result, error) {
		if _, err := b.inputTopic(ctx, f); err != nil {
			return result{}, err
		}
		return b.withDatabase(ctx, f, func(ctx context.Context, db *database) (result, error) {
			return b.toTopics(ctx, f, int64(f.spec.Events), func(t topics) (*servers.Process, error) {
				return b.startOnKafka(w, db, t, flags...)
			})
		})
	}}
}

// warmBroker has the broker compile its code on a run that does not count, or whichever engine went first would pay for that.
func (b *bench) warmBroker(ctx context.Context) error {
	if b.brokerIsWarm {
		return nil
	}
	b.brokerIsWarm = true
	_, err := b.runOnKafka(b.fixture(b.usualSpec())).once(ctx, "warming the broker")
	return err
}

func (b *bench) startOnKafka(w *servers.Workspace, db *database, t topics, flags ...string) (*servers.Process, error) {
	return w.Start("rulecast", b.runCommand(db, w, append([]string{
		"--brokers", b.kafka.Bootstrap(), "--group", t.out, "--compression", b.Compression,
		"--in", t.in, "--out", t.out, "--alerts", t.alerts, "--dead-letters", t.out + "_dead",
	}, flags...)...))
}

func (b *bench) flinkOnKafka(f *fixture, o flink.Options) engine {
	return engine{"Flink", func(ctx context.Context, w *servers.Workspace) (result, error) {
		return b.toTopics(ctx, f, math.MaxInt64, func(t topics) (*servers.Process, error) {
			return b.startFlinkOnKafka(ctx, w, f, t, o)
		})
	}}
}

func (b *bench) startFlinkOnKafka(ctx context.Context, w *servers.Workspace, f *fixture, t topics, o flink.Options) (*servers.Process, error) {
	o.Brokers, o.In, o.Out, o.Alerts = b.kafka.Bootstrap(), t.in, t.out, t.alerts
	return b.startFlink(ctx, w, f, o)
}

// toTopics measures a process until it ends, or its output's offsets add up to stopAt.
func (b *bench) toTopics(ctx context.Context, f *fixture, stopAt int64, start func(topics) (*servers.Process, error)) (_ result, err error) {
	in, err := b.inputTopic(ctx, f)
	if err != nil {
		return result{}, err
	}
	t, err := b.newOutputs(ctx, in, f.partitions)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, b.dropTopics(t.out, t.alerts)) }()
	process, err := start(t)
	if err != nil {
		return result{}, err
	}
	defer process.Kill()

	m := meter{process: process, progress: func() (int64, error) { return b.endOffsets(t.out, f.partitions) }}
	if err := m.watch(ctx, stopAt); err != nil {
		return result{}, err
	}
	tally := newTally()
	if err := b.consume(ctx, t.out, f.spec.Events, tally.add); err != nil {
		return result{}, process.Explain(err)
	}
	m.notePeak()
	if err := process.Stop(); err != nil {
		return result{}, process.Explain(err)
	}
	return m.result(f.spec.Events, tally)
}

// withDatabase gives one `rulecast run` a database without history, and runs the fixture's meanwhile beside it.
func (b *bench) withDatabase(ctx context.Context, f *fixture, run func(context.Context, *database) (result, error)) (r result, err error) {
	db, err := b.newDatabase(ctx, f.tables)
	if err != nil {
		return result{}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	whileRunning, ended := context.WithCancel(ctx)
	if f.meanwhile != nil {
		group.Go(func() error { return f.meanwhile(whileRunning, db) })
	}
	group.Go(func() (err error) {
		defer ended()
		r, err = run(ctx, db)
		return err
	})
	err = group.Wait()
	return r, err
}
