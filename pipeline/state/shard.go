package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"rulecast/pipeline/window"
)

// A Checkpoint says where the state on disk stands.
type Checkpoint struct {
	Offset      int64  // of the changelog, from which to replay
	Incarnation string // of the changelog's topic
}

// saved is the value of a shard's checkpoint key.
type saved struct {
	Checkpoint Checkpoint
	Lanes      [laneCount]savedLane
}

type savedLane struct {
	Summary *window.Summary
	Log     logMarks
}

// A Shard is the windows and cooldowns of some keys. One goroutine may count on each lane while another flushes.
type Shard struct {
	store  *Store
	number int
	lanes  [laneCount]lane

	mu         sync.Mutex
	checkpoint Checkpoint
	trim       int64
	flushing   bool
	flushedAt  time.Time
	flushCost  time.Duration
}

func shardKey(prefix byte, number int) []byte {
	return binary.BigEndian.AppendUint32([]byte{prefix}, uint32(number))
}

// Shard opens a shard at its checkpoint. It reads all its keys, and keeps in memory those that fit.
func (s *Store) Shard(number int) (*Shard, error) {
	shard := &Shard{store: s, number: number, flushedAt: time.Now()}
	for i := range shard.lanes {
		shard.lanes[i].init(s, append(shardKey(keyPrefix, number), byte(i)))
	}
	s.mu.Lock()
	isOpen := s.shards[number] != nil
	if !isOpen {
		s.shards[number] = shard
	}
	s.mu.Unlock()
	if isOpen {
		return nil, fmt.Errorf("shard %d is open already", number)
	}
	if err := shard.load(); err != nil {
		shard.Close()
		return nil, fmt.Errorf("open shard %d: %w", number, explain(err))
	}
	return shard, nil
}

func (s *Shard) load() error {
	d := s.store.disk
	if d == nil {
		return nil
	}
	value, err := d.get(shardKey(checkpointPrefix, s.number))
	if err != nil {
		return err
	}
	if value == nil {
		return d.drop(shardKey(keyPrefix, s.number)) // left by a first flush or a Wipe that was cut short
	}
	var last saved
	if err := json.Unmarshal(value, &last); err != nil {
		return damaged(err)
	}
	s.checkpoint, s.trim = last.Checkpoint, last.trimOffset()
	for i := range s.lanes {
		if err := s.lanes[i].load(d, last.Lanes[i], last.Checkpoint.Offset); err != nil {
			return err
		}
	}
	return nil
}

// explain turns what the windows cannot read into ErrDamaged.
func explain(err error) error {
	if errors.Is(err, window.ErrDamaged) && !errors.Is(err, ErrDamaged) {
		return damaged(err)
	}
	return err
}

// Wipe removes all that is stored of a shard that is not open.
func (s *Store) Wipe(number int) error {
	d := s.disk
	if d == nil {
		return nil
	}
	if err := d.write([]pair{{key: shardKey(checkpointPrefix, number)}}); err != nil {
		return err
	}
	return d.drop(shardKey(keyPrefix, number))
}

// Close drops the shard's memory, and with it what was counted since the checkpoint.
// Nothing may be counting or writing.
func (s *Shard) Close() {
	s.store.mu.Lock()
	if s.store.shards[s.number] == s {
		delete(s.store.shards, s.number)
	}
	s.store.mu.Unlock()
	for i := range s.lanes {
		s.lanes[i].release()
	}
}

// Checkpoint returns the last checkpoint that was written, which is zero for a new shard.
func (s *Shard) Checkpoint() Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkpoint
}

// TrimOffset returns the offset below which a rebuild needs no record of the changelog.
func (s *Shard) TrimOffset() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trim
}

// Count answers a pack, and returns the changelog record of it, or nil if none is needed.
// A lane's records must be logged in order. A lane that is never given a pack, if only an empty one,
// keeps the changelog from being trimmed.
func (s *Shard) Count(on Lane, asks *window.Asks, answers *window.Answers) (record []byte, err error) {
	err = s.work(on, func(l *lane) error {
		record, err = l.countLogged(on, asks, answers)
		return err
	})
	return record, err
}

// Replay counts a record of the changelog, unless the shard holds it already.
func (s *Shard) Replay(offset int64, record []byte) error {
	r, err := parseRecord(record)
	if err == nil {
		err = s.work(r.lane, func(l *lane) error { return l.replay(offset, r) })
	}
	if err != nil {
		return fmt.Errorf("replay offset %d of shard %d: %w", offset, s.number, err)
	}
	return nil
}

// work runs f on a lane, within the memory budget. A lane that has failed may have lost keys, so it does no more.
func (s *Shard) work(on Lane, f func(*lane) error) error {
	l := &s.lanes[on]
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failed == nil {
		l.failed = f(l)
		l.closeView()
		l.spill.shrink()
	}
	if l.failed == nil {
		l.failed = l.keepBudget()
	}
	return explain(l.failed)
}
