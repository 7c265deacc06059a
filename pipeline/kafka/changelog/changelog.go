// Package changelog keeps an instance's shards in step with the changelog
// topic, which is the truth about them; the state directory only spares
// replaying all of it.
//
// Restored shards hold exactly what is committed. Nothing reaches the disk
// before it is committed, so dropping the shards undoes every aborted count.
package changelog

import (
	"maps"
	"slices"

	"rulecast/pipeline/kafka/cluster"
	"rulecast/pipeline/state"
)

// Shards are those that an instance has in memory.
type Shards struct {
	config cluster.Config
	store  *state.Store
	open   map[int32]*Shard
}

// A Shard is a state.Shard with its place in the changelog.
type Shard struct {
	*state.Shard
	partition   cluster.Partition
	incarnation string
	// next is an offset before which the shard holds all, and from which a replay can start.
	next int64
	used bool
}

// New returns Shards of which none is open.
func New(config cluster.Config, store *state.Store) *Shards {
	return &Shards{config: config, store: store, open: map[int32]*Shard{}}
}

// Get returns a restored shard, or nil if it is not this instance's.
func (s *Shards) Get(index int32) *Shard { return s.open[index] }

// Used reports whether anything has ever been committed to the shard.
func (s *Shard) Used() bool { return s.used }

// Committed tells where the changelog's partitions end, as far as they were written and committed.
func (s *Shards) Committed(ends cluster.Offsets) {
	for _, shard := range s.open {
		if end, written := ends[shard.partition]; written {
			shard.next, shard.used = end, true
		}
	}
}

// CheckpointDue writes the shards to disk that want it, while they go on
// counting. Settle must return once all that was counted before it is committed.
func (s *Shards) CheckpointDue(settle func() error) error {
	due := slices.DeleteFunc(slices.Collect(maps.Values(s.open)), func(shard *Shard) bool { return !shard.FlushDue() })
	if len(due) == 0 {
		return nil
	}
	flushes := make([]*state.Flush, len(due))
	for i, shard := range due {
		flushes[i] = shard.Freeze()
	}
	err := settle()
	for i, shard := range due {
		if err == nil {
			err = flushes[i].Write(shard.checkpoint())
		} else {
			flushes[i].Discard()
		}
	}
	return err
}

// Checkpoint writes every shard to disk. All that they have counted must be committed.
func (s *Shards) Checkpoint() error {
	for _, shard := range s.open {
		if shard.used {
			if err := shard.Freeze().Write(shard.checkpoint()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Shard) checkpoint() state.Checkpoint {
	return state.Checkpoint{Offset: s.next, Incarnation: s.incarnation}
}

// Expired returns the offsets below which no rebuild needs the changelog.
func (s *Shards) Expired() cluster.Offsets {
	below := cluster.Offsets{}
	for _, shard := range s.open {
		below[shard.partition] = shard.TrimOffset()
	}
	return below
}

// Drop forgets all that is in memory.
func (s *Shards) Drop() {
	for index := range s.open {
		s.drop(index)
	}
}

func (s *Shards) drop(index int32) {
	s.open[index].Close()
	delete(s.open, index)
}
