package state

import "time"

const (
	minFlushInterval = 5 * time.Second
	// flushRest is how many times longer than all shards' flushes the time between them is.
	flushRest = 40
	// keyFlushCost stands in for the cost of a shard's last flush until it has had one.
	keyFlushCost = 3 * time.Microsecond
)

// FlushDue reports whether it is time to Freeze the shard: because a replay would take long.
func (s *Shard) FlushDue() bool {
	s.mu.Lock()
	flushing, age, cost := s.flushing, time.Since(s.flushedAt), s.flushCost
	s.mu.Unlock()
	return !flushing && s.store.disk != nil && s.store.hasRested(age, cost) && s.isChanged()
}

func (s *Store) hasRested(age, cost time.Duration) bool {
	if every := s.options.FlushEvery; every > 0 {
		return age >= every
	}
	all := cost * time.Duration(len(s.openShards()))
	if cost == 0 {
		all = time.Duration(s.keys.Load()+s.spillKeys.Load()) * keyFlushCost
	}
	return age >= minFlushInterval && age >= all*flushRest
}

func (s *Shard) isChanged() bool {
	for i := range s.lanes {
		l := &s.lanes[i]
		l.mu.Lock()
		changed := l.windows.Tick() != l.flushed
		l.mu.Unlock()
		if changed {
			return true
		}
	}
	return false
}
