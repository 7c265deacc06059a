package state

import (
	"cmp"
	"os"
	"sync"

	"github.com/dgraph-io/badger/v4"

	"rulecast/pipeline/window"
)

// A Lane is one of a shard's two independent parts. Cooldowns are asked after deciding, when the
// windows are already some packs ahead.
type Lane uint8

// The lanes. The numbers are stored.
const (
	Windows Lane = iota
	Cooldowns
	laneCount
)

// The newest version of each of a lane's keys is in the first of these that has the key: its windows, its spill, Badger.
type lane struct {
	store  *Store
	prefix []byte
	cursor []byte // where the search for expired keys in Badger goes on; only a flush uses it

	mu      sync.Mutex
	windows *window.Shard
	flushed uint64      // the tick of the checkpoint
	view    *badger.Txn // shared by the reads of one pack
	key     []byte
	failed  error

	round  *round // the last in which it has evicted
	spill  spill
	tidied uint64 // the tick at which that last was

	// As the store's totals have them.
	usage   window.Usage
	spilled footprint

	log        logMarks
	summaryDue bool  // the next record starts with a summary
	logEnd     int64 // no record to come lies below this offset
	askSize    int   // bytes for each ask in the last record
}

func (l *lane) init(store *Store, prefix []byte) {
	l.store, l.prefix, l.summaryDue = store, prefix, true
	l.round = store.round.Load()
	l.spill.dir = cmp.Or(store.options.Dir, os.TempDir())
	l.windows = window.NewShard(window.Options{Lateness: store.options.Lateness, Disk: l})
}

// ExpectEvicted implements window.Disk.
func (l *lane) ExpectEvicted(keyHash uint64) { l.spill.expect(keyHash) }

// ReadEvicted implements window.Disk.
func (l *lane) ReadEvicted(keyHash uint64, name []byte, use func(value []byte) error) error {
	return l.spill.read(keyHash, name, use)
}

// ReadStored implements window.Disk.
func (l *lane) ReadStored(name []byte, use func(value []byte) error) error {
	if l.view == nil {
		l.view = l.store.disk.db.NewTransaction(false)
	}
	l.key = append(append(l.key[:0], l.prefix...), name...)
	return read(l.view, l.key, use)
}

// closeView lets Badger drop the versions that the view could see.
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
		return l.windows.Load(key[len(l.prefix):], value, !l.store.isOver(loadShare))
	})
}

func (l *lane) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spill.close()
	l.windows = window.NewShard(window.Options{})
	l.account()
	l.accountSpill()
}

func (l *lane) coveredSince(series uint64) (int64, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.windows.CoveredSince(series)
}
