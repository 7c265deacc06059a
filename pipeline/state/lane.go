package state

import (
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"rulecast/pipeline/window"
)

// A Lane is one of a shard's two independent parts. Cooldowns are asked after deciding, when the windows are already some packs ahead.
type Lane uint8

// The lanes. The numbers are stored.
const (
	Windows Lane = iota
	Cooldowns
	laneCount
)

// The shares of the memory budget, in percent, from which ...
const (
	flushShare = 72  // changed keys are flushed early, so that they can be evicted
	evictShare = 80  // keys are evicted
	waitShare  = 100 // counting waits for a flush
	// ... and the share down to which keys are evicted.
	targetShare = 78
)

func (s *Store) isOver(share int64) bool {
	return s.options.Memory > 0 && s.memory.Load() > s.options.Memory/100*share
}

type lane struct {
	store  *Store
	prefix []byte
	keys   atomic.Int64
	cursor []byte // where the search for expired keys on disk goes on; only a flush uses it

	mu      sync.Mutex
	windows *window.Shard
	bytes   int64       // as the store's total has it
	flushed uint64      // the tick of the checkpoint
	view    *badger.Txn // shared by the reads of one pack
	name    []byte

	log        logMarks
	summaryDue bool  // the next record starts with a summary
	logEnd     int64 // no record to come lies below this offset
	askSize    int   // bytes for each ask in the last record
}

func (l *lane) init(store *Store, prefix []byte) {
	l.store, l.prefix, l.summaryDue = store, prefix, true
	l.windows = window.NewShard(window.Options{Lateness: store.options.Lateness, Disk: l})
}

// Read makes the lane its windows' disk.
func (l *lane) Read(name []byte, use func(value []byte) error) error {
	l.name = append(append(l.name[:0], l.prefix...), name...)
	if l.view == nil {
		l.view = l.store.disk.Load().db.NewTransaction(false)
	}
	return read(l.view, l.name, use)
}

// closeView must come before evicting, for a view may be older than the keys that go.
func (l *lane) closeView() {
	if l.view != nil {
		l.view.Discard()
		l.view = nil
	}
}

func (l *lane) load(d *disk, last savedLane, offset int64) error {
	if last.Summary == nil {
		return ErrDamaged
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.windows.Restore(last.Summary)
	l.log, l.flushed, l.logEnd = last.Log, last.Summary.Tick, offset
	return d.scan(l.prefix, l.prefix, func(key, value []byte) error {
		defer l.account()
		return l.windows.Load(key[len(l.prefix):], value, !l.store.isOver(flushShare))
	})
}

func (l *lane) account() {
	if u := l.windows.Usage(); u.Bytes != l.bytes || u.Keys != l.keys.Load() {
		l.store.memory.Add(u.Bytes - l.bytes)
		l.bytes = u.Bytes
		l.keys.Store(u.Keys)
	}
}

// keepBudget evicts the lane's share of what the store has too much.
func (l *lane) keepBudget() {
	l.account()
	if l.store.isOver(evictShare) {
		share := float64(l.bytes) / float64(l.store.memory.Load())
		l.windows.Evict(int64(share * float64(l.store.options.Memory) * targetShare / 100))
		l.account()
	}
}

func (l *lane) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.windows = window.NewShard(window.Options{})
	l.account()
}

func (l *lane) coveredSince(series uint64) (int64, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.windows.CoveredSince(series)
}
