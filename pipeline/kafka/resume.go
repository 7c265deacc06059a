package kafka

import (
	"context"
	"io"
	"log/slog"
	"time"

	"rulecast/internal/pause"
	"rulecast/pipeline"
	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/ruleset"
)

// resume makes a micro-batch of the next span that an earlier owner left
// pending. Its asks are committed, and so is the batch that it is judged under.
func (s *source) resume(ctx context.Context, b *pipeline.Batch, f *flight) error {
	wait := s.resumed[0]
	records, err := s.resumedRecords(ctx, wait.Partition)
	if err != nil {
		return err
	}
	if b.Set = s.setAt(wait.Batch); b.Set == nil {
		return io.EOF
	}
	for ; len(records) > 0 && records[0].Offset < wait.End; records = records[1:] {
		b.Records, f.originals = append(b.Records, recordOf(wait.Partition, records[0])), append(f.originals, records[0])
	}
	s.reread[wait.Partition] = records
	f.pending, f.hurry, f.waits = true, true, append(f.waits, wait)
	if s.resumed = s.resumed[1:]; len(s.resumed) == 0 {
		s.reread, s.resumedSet = nil, nil
	}
	return nil
}

// resumedRecords reads all of a partition's pending spans at once, when the first comes up.
func (s *source) resumedRecords(ctx context.Context, partition int32) (records []fetch.Record, err error) {
	if records, ok := s.reread[partition]; ok {
		return records, nil
	}
	p := cluster.Partition{Topic: s.options.In, Index: partition}
	err = fetch.Scan(ctx, s.options.Cluster, p, s.resumed[0].Start, s.inputFrom[p], func(r fetch.Record) error {
		records = append(records, r)
		return nil
	})
	return records, err
}

// setAt returns the Set of a batch, waiting for MySQL if need be, or nil if the session ends first.
func (s *source) setAt(batch int64) *ruleset.Set {
	if s.resumedSet == nil || s.resumedSet.Batch != batch {
		s.resumedSet = s.options.Rules.Current()
	}
	for s.resumedSet.Batch != batch {
		set, err := s.options.Rules.At(s.ending, batch)
		if err == nil {
			s.resumedSet = set
			break
		}
		if s.ending.Err() == nil {
			slog.Warn("waiting for MySQL, to decide events under the batch that they were counted under", "batch", batch, "error", err)
		}
		if !pause.For(s.ending, time.Second) {
			return nil
		}
	}
	return s.resumedSet
}
