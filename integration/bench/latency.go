package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"rulecast/integration/bench/workload"
	"rulecast/integration/servers"
)

// orderLatency is from an order to a read_committed reader, at half of Flink's top rate.
func (b *bench) orderLatency(ctx context.Context) error {
	top, err := b.kafkaRace(ctx)
	if err != nil {
		return err
	}
	f, rate := b.fixture(b.usualSpec()), top[1].rate/2
	db, err := b.newDatabase(ctx, f.tables)
	if err != nil {
		return err
	}
	ours, err := b.paced(ctx, "rulecast", f, rate, func(w *servers.Workspace, t topics) (*servers.Process, error) {
		return b.startOnKafka(w, db, t)
	})
	if err != nil {
		return err
	}

	theirs, best := time.Duration(math.MaxInt64), time.Duration(0)
	for _, interval := range b.FlinkLiveCheckpoints {
		o := b.heapFlink()
		o.Live, o.Checkpoints = true, interval
		took, err := b.paced(ctx, "Flink every "+interval.String(), f, rate, func(w *servers.Workspace, t topics) (*servers.Process, error) {
			return b.startFlinkOnKafka(ctx, w, f, t, o)
		})
		if err != nil {
			return err
		}
		if took < theirs {
			theirs, best = took, interval
		}
	}
	b.report.add(row{
		label: fmt.Sprintf("p99 from order to reader at %s, against Flink heap with checkpoints every %s", perSecond(rate), best),
		ours:  ours.Seconds(), theirs: theirs.Seconds(), unit: milliseconds, target: target{floor: 1, goal: 0.5},
	})
	return nil
}

// A schedule sends the first events at once, to warm an engine up, and the rest at a steady rate once
// those are through. Latency counts from when an event was due, so a sender that lags hides nothing.
type schedule struct {
	warmUp, total int
	rate          float64

	warm  chan struct{} // closed by the reader, once it has set began
	began time.Time
}

func (s *schedule) due(position int) time.Time {
	return s.began.Add(time.Duration(float64(position-s.warmUp) / s.rate * float64(time.Second)))
}

func (s *schedule) await(ctx context.Context, position int) error {
	switch {
	case position < s.warmUp:
		return nil
	case position == s.total:
		return errEnough
	case position == s.warmUp:
		select {
		case <-s.warm:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if wait := time.Until(s.due(position)); wait > 0 {
		time.Sleep(max(wait, time.Millisecond))
	}
	return nil
}

// paced returns the p99 latency of a process that follows a topic.
func (b *bench) paced(ctx context.Context, name string, f *fixture, rate float64,
	start func(*servers.Workspace, topics) (*servers.Process, error),
) (time.Duration, error) {
	in, err := b.newTopic(ctx, "orders", f.partitions)
	if err != nil {
		return 0, err
	}
	t, err := b.newOutputs(ctx, in, f.partitions)
	if err != nil {
		return 0, err
	}
	s := &schedule{warmUp: f.spec.Events / 2, rate: rate, warm: make(chan struct{})}
	s.total = min(f.spec.Events, s.warmUp+int(rate*b.Paced.Seconds()))
	latencies, err := inWorkspace(func(w *servers.Workspace) ([]time.Duration, error) {
		process, err := start(w, t)
		if err != nil {
			return nil, err
		}
		ctx, cancel := whileRuns(ctx, process)
		defer cancel()
		latencies, err := b.follow(ctx, f, t, s)
		if err != nil {
			return nil, process.Explain(err)
		}
		return latencies, nil
	})
	if err = errors.Join(err, b.dropTopics(t.in, t.out, t.alerts)); err != nil {
		return 0, err
	}
	if len(latencies) == 0 {
		return 0, errors.New("too few events to time")
	}
	progress("%s at %s: p99 %s", name, perSecond(rate), milliseconds(p99(latencies).Seconds()))
	return p99(latencies), nil
}

// follow leaves out the first fifth of the steady part, in which the engine settles.
func (b *bench) follow(ctx context.Context, f *fixture, t topics, s *schedule) (latencies []time.Duration, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		const javaDefaultLinger = 5 * time.Millisecond
		return b.produce(ctx, f, t.in, javaDefaultLinger, func(position int) error { return s.await(ctx, position) })
	})
	group.Go(func() error {
		read, settled := 0, s.warmUp+(s.total-s.warmUp)/5
		return b.consume(ctx, t.out, s.total, func(tagged []byte) error {
			if read++; read == s.warmUp {
				s.began = time.Now()
				close(s.warm)
			}
			if position := workload.Position(tagged); position >= settled {
				latencies = append(latencies, time.Since(s.due(position)))
			}
			return nil
		})
	})
	err = group.Wait()
	return latencies, err
}

// whileRuns returns a context that ends with the process.
func whileRuns(ctx context.Context, process *servers.Process) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-process.Done():
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
