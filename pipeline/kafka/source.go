package kafka

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"time"

	"rulecast/pipeline"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/merge"
	"rulecast/pipeline/kafka/shuffle"
	"rulecast/ruleset"
)

// maxBatchBytes ends a micro-batch of large events early.
const maxBatchBytes = 1 << 20

// A source reads a session's input partitions: first the spans that earlier owners left pending, then what is new.
type source struct {
	*session
	ending context.Context
	merger *merge.Merger
	last   []move // by lane
	pace   *pace

	reread     map[int32][]fetch.Record // of the pending spans, by partition
	resumedSet *ruleset.Set
}

func newSource(ending context.Context, s *session) *source {
	src := &source{session: s, ending: ending, pace: newPace(s), reread: map[int32][]fetch.Record{}}
	src.merger = newMerger(s.options.Rules.Current().Options, int(s.Total))
	for _, p := range s.topics.in.Pick(s.Partitions) {
		src.merger.Add(p.Index, s.input.Stream(p), s.inputFrom[p], merge.NoEnd)
		src.last = append(src.last, move{partition: p.Index, to: s.inputFrom[p]})
	}
	// Each past Set is then loaded once. A partition's spans stay in order, as their batches never go down.
	slices.SortStableFunc(s.resumed, func(a, b *shuffle.Wait) int { return cmp.Compare(a.Batch, b.Batch) })
	return src
}

// newMerger spares a topic of one partition the reading of times.
func newMerger(options ruleset.Options, partitions int) *merge.Merger {
	if partitions == 1 {
		return merge.New(nil)
	}
	clock := pipeline.NewClock(options)
	return merge.New(func(r fetch.Record) (int64, bool) {
		micros, err := clock.Glance(recordOf(0, r))
		return micros, err == nil
	})
}

func recordOf(partition int32, r fetch.Record) pipeline.Record {
	at := r.Millis * 1000
	if r.Millis < 0 {
		at = time.Now().UnixMicro()
	}
	return pipeline.Record{Value: r.Value, Partition: partition, Offset: r.Offset, Time: at}
}

// fill moves records of event times up to limit into b, and hands each to took.
// It reports whether it stopped at the limit.
func fill(b *pipeline.Batch, from *merge.Merger, limit int64, took func(fetch.Record)) (held bool) {
	for size := 0; !b.Full() && size < maxBatchBytes; {
		at, ok := from.Peek()
		if !ok || at > limit {
			return ok
		}
		partition, record := from.Pop()
		b.Records = append(b.Records, recordOf(partition, record))
		size += len(record.Value)
		took(record)
	}
	return false
}

// Next also returns a micro-batch without records when only a position has
// moved: past a transaction marker, or to a time that other instances wait for.
func (s *source) Next(ctx context.Context, b *pipeline.Batch) error {
	f := s.flightOf(b)
	b.Topic = s.options.In
	for s.ending.Err() == nil {
		if len(s.resumed) > 0 {
			return s.resume(ctx, b, f)
		}
		s.merger.Refill()
		limit := int64(math.MaxInt64)
		if next, ok := s.merger.Peek(); ok {
			var err error
			if limit, err = s.pace.limit(ctx, next); err != nil {
				return err
			}
		}
		held := fill(b, s.merger, limit, func(r fetch.Record) { f.originals = append(f.originals, r) })
		if s.noteMoves(f); len(f.moves) > 0 {
			s.pace.read += len(b.Records)
			b.Set, f.hurry, f.backlog = s.options.Rules.Current(), held || s.merger.Drained(), s.merger.Backlog()
			return nil
		}

		var again <-chan time.Time
		if held {
			again = time.After(pacePoll)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.ending.Done():
		case <-s.input.Arrived():
		case <-again:
		}
	}
	return io.EOF
}

func (s *source) noteMoves(f *flight) {
	for i, lane := range s.merger.Lanes() {
		if last := &s.last[i]; lane.Offset() != last.to || lane.Time() != last.time {
			*last = move{partition: lane.Partition, from: last.to, to: lane.Offset(), time: lane.Time()}
			f.moves = append(f.moves, *last)
		}
	}
}
