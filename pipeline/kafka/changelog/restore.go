package changelog

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/kafka/fetch"
	"rulecast/pipeline/kafka/parcel"
)

// broken is the offset of a shard that failed in the middle of a record.
const broken = -1

// Restore makes the given shards the open ones, and replays what they lack.
// Those already open must hold only what is committed. No earlier owner may
// still be able to commit. If interrupted, it can be called again.
func (s *Shards) Restore(ctx context.Context, client *cluster.Client, topic cluster.Topic, indexes []int32) error {
	for index := range s.open {
		if !slices.Contains(indexes, index) {
			s.drop(index)
		}
	}
	partitions := topic.Pick(indexes)
	starts, err := client.Starts(ctx, partitions)
	if err != nil {
		return err
	}
	ends, err := client.Ends(ctx, partitions)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		if err := s.reopen(p, extent{topic.ID, starts[p], ends[p]}); err != nil {
			return err
		}
	}

	replays, ctx := errgroup.WithContext(ctx)
	replays.SetLimit(runtime.GOMAXPROCS(0))
	for _, shard := range s.open {
		replays.Go(func() error {
			if err := shard.replay(ctx, s.config, ends[shard.partition]); err != nil {
				return fmt.Errorf("restore from %s: %w", shard.partition, err)
			}
			return nil
		})
	}
	return replays.Wait()
}

// An extent is the records that a partition of the changelog has.
type extent struct {
	incarnation string
	start, end  int64
}

func (e extent) has(incarnation string, offset int64) bool {
	return incarnation == e.incarnation && e.start <= offset && offset <= e.end
}

// reopen takes the first of these that the changelog goes on from: memory, the disk, an empty shard.
func (s *Shards) reopen(p cluster.Partition, log extent) error {
	if shard := s.open[p.Index]; shard != nil {
		if log.has(shard.incarnation, shard.next) {
			return nil
		}
		s.drop(p.Index)
	}
	opened, err := s.store.Shard(int(p.Index))
	if err != nil {
		return err
	}
	at := opened.Checkpoint()
	if log.has(at.Incarnation, at.Offset) {
		s.open[p.Index] = &Shard{Shard: opened, partition: p, incarnation: log.incarnation, next: at.Offset, used: true}
		return nil
	}
	if at.Incarnation != "" {
		slog.Info("the changelog does not go on from the state directory, so the shard is rebuilt", "changelog", p.String(),
			"checkpoint", at.Offset, "start", log.start, "end", log.end, "same_topic", at.Incarnation == log.incarnation)
		opened.Close()
		if err := s.store.Wipe(int(p.Index)); err != nil {
			return err
		}
		if opened, err = s.store.Shard(int(p.Index)); err != nil {
			return err
		}
	}
	s.open[p.Index] = &Shard{Shard: opened, partition: p, incarnation: log.incarnation, next: log.start}
	return nil
}

func (s *Shard) replay(ctx context.Context, config cluster.Config, end int64) error {
	var pieces parcel.Assembler
	start, whole := s.next, true // where the record at hand starts, so that no trim cuts into it
	err := fetch.Scan(ctx, config, s.partition, s.next, end, func(r fetch.Record) error {
		if whole {
			start = r.Offset
		}
		if err := pieces.Add(r); err != nil {
			return err
		}
		var records [][]byte
		if records, whole = pieces.Take(); !whole {
			return nil
		}
		s.next, s.used = broken, true
		for _, record := range records {
			if err := s.Replay(start, record); err != nil {
				return err
			}
		}
		if s.next = r.Offset + 1; s.FlushDue() {
			return s.Freeze().Write(s.checkpoint())
		}
		return nil
	})
	if err == nil {
		s.next = end
	}
	return err
}
