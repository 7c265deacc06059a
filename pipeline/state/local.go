package state

import (
	"errors"
	"sync"

	"rulecast/pipeline/window"
)

// Local is the one shard of a pipeline that has no changelog. It flushes by itself, so a crash loses
// what was counted since the last flush. One goroutine may count on each lane.
type Local struct {
	shard *Shard

	mu     sync.Mutex
	writes sync.WaitGroup
	failed error // of a flush
}

// Local opens the shard of a pipeline on lines or files.
func (s *Store) Local() (*Local, error) {
	shard, err := s.Shard(0)
	if err != nil {
		return nil, err
	}
	return &Local{shard: shard}, nil
}

// Count answers a pack.
func (l *Local) Count(on Lane, asks *window.Asks, answers *window.Answers) error {
	if err := l.shard.work(on, func(l *lane) error { return l.windows.Count(asks, answers) }); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failed == nil && l.shard.FlushDue() {
		flush := l.shard.Freeze()
		l.writes.Go(func() { l.fail(flush.Write(Checkpoint{})) })
	}
	return l.failed
}

func (l *Local) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failed = errors.Join(l.failed, err)
}

// Save writes all that was counted, if the store has a directory. Nothing may be counting.
// The shard stays open until the store closes, so that a last report still finds its coverage.
func (l *Local) Save() error {
	l.writes.Wait()
	if l.failed != nil || l.shard.store.disk == nil || !l.shard.isChanged() {
		return l.failed
	}
	return l.shard.Freeze().Write(Checkpoint{})
}
