package state

import "time"

const (
	minFlushInterval = 5 * time.Second
	// flushRest is how many times longer than all shards' flushes the time between them is.
	flushRest = 40
	// keyFlushCost stands in for the cost of a shard's last flush until it has had one.
	keyFlushCost = 3 * time.Microsecond
)

// FlushDue reports whether it is time to Freeze the shard: because memory is short, or a replay would take long.
func (s *Shard) FlushDue() bool {
	s.mu.Lock()
	flushing, age, cost := s.flushing, time.Since(s.flushedAt), s.flushCost
	s.mu.Unlock()
	if flushing {
		return false
	}
	if s.store.areSpillsFull() && s.anyLane((*lane).needsFlush) {
		return true
	}
	return s.store.options.Dir != "" && s.store.hasRested(age, cost) && s.isChanged()
}

func (s *Store) hasRested(age, cost time.Duration) bool {
	if every := s.options.FlushEvery; every > 0 {
		return age >= every
	}
	all := cost * time.Duration(len(s.openShards()))
	if cost == 0 {
		all = time.Duration(s.keys.Load()) * keyFlushCost
	}
	return age >= minFlushInterval && age >= all*flushRest
}

func (s *Shard) isChanged() bool {
	return s.anyLane(func(l *lane) bool { return l.windows.Tick() != l.flushed })
}

func (s *Shard) anyLane(holds func(*lane) bool) bool {
	for i := range s.lanes {
		l := &s.lanes[i]
		l.mu.Lock()
		found := holds(l)
		l.mu.Unlock()
		if found {
			return true
		}
	}
	return false
}
