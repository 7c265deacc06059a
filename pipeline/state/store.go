// Package state keeps window shards in Badger, within a memory budget, and writes their changelog.
//
// A flush is not atomic, but its checkpoint is written last, and each value carries the tick at which
// it last changed. So replaying the changelog from the checkpoint gives the same shard whichever
// of the later values reached the disk, and so does replaying all that has not been trimmed.
//
// Keys beyond the budget are evicted to scratch files. Those that do not fit when a shard is opened are
// read from Badger once they are asked. Either way a filter in memory spares new keys the read.
package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// format is the version of all that a state directory holds.
const format = "1"

// What the first byte of a Badger key says that it is.
const (
	bucketPrefix     = 'b'
	checkpointPrefix = 'c'
	keyPrefix        = 'k'
	formatKey        = "meta/format"
	identityKey      = "meta/identity"
)

// Why a state directory cannot be used.
var (
	ErrInUse         = errors.New("the state directory is in use by another process: give each instance its own --state-dir")
	ErrOtherPipeline = errors.New("the state directory belongs to another pipeline: choose another --state-dir, or empty this one")
	ErrFormat        = errors.New("the state directory was written by another release: run that release, or empty --state-dir")
	ErrDiskFull      = errors.New("the disk of the state directory is nearly full: free some space, or move --state-dir")
	ErrDamaged       = errors.New("the state directory is damaged")
)

// Options configure a Store.
type Options struct {
	Dir        string        // if empty, state lasts until Close, and the temporary directory takes what memory cannot
	Memory     int64         // bytes for the keys of all shards; 0 is no limit
	Lateness   time.Duration // how long entries are kept past their window
	FlushEvery time.Duration // 0 adapts the interval to what a flush costs
}

// A Store is a state directory. It is safe for concurrent use.
type Store struct {
	options Options
	disk    *disk // nil without a directory

	// Totals of all open shards.
	resident, busy, keys              atomic.Int64
	spillKeys, spillMemory, spillDisk atomic.Int64

	round     atomic.Pointer[round] // the latest
	overdrawn atomic.Bool           // has been logged

	mu     sync.Mutex
	shards map[int]*Shard
}

// Open opens a state directory, and creates it if need be.
func Open(o Options) (*Store, error) {
	s := &Store{options: o, shards: map[int]*Shard{}}
	if o.Dir == "" {
		return s, nil
	}
	d, err := openDisk(o.Dir)
	if err == nil {
		if err = d.checkFormat(); err != nil {
			err = errors.Join(err, d.close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Dir, err)
	}
	s.disk = d
	return s, nil
}

// Close closes the directory, and flushes nothing. No shard may be counting or writing.
func (s *Store) Close() error {
	for _, shard := range s.openShards() {
		shard.Close()
	}
	if s.disk == nil {
		return nil
	}
	return s.disk.close()
}

func (d *disk) checkFormat() error {
	found, err := d.get([]byte(formatKey))
	switch {
	case err != nil:
		return err
	case found == nil && d.db.MaxVersion() > 0:
		return fmt.Errorf("%w: its oldest files are missing", ErrDamaged)
	case found == nil:
		return d.put([]byte(formatKey), []byte(format))
	case string(found) != format:
		return formatError(string(found), format)
	}
	return nil
}

// Claim ties the directory to a pipeline, unless it is tied to another.
func (s *Store) Claim(identity string) error {
	d := s.disk
	if d == nil {
		return nil
	}
	found, err := d.get([]byte(identityKey))
	switch {
	case err != nil:
		return err
	case found == nil:
		return d.put([]byte(identityKey), []byte(identity))
	case string(found) != identity:
		return fmt.Errorf("%s: %w", d.dir, identityError(string(found), identity))
	}
	return nil
}

// Usage is what a store holds.
type Usage struct {
	Memory, Disk int64 // bytes
	Keys         int64 // in memory
}

// Usage returns what the store holds now.
func (s *Store) Usage() Usage {
	u := Usage{Memory: s.resident.Load() + s.spillMemory.Load(), Disk: s.spillDisk.Load(), Keys: s.keys.Load()}
	if s.disk != nil {
		u.Disk += s.disk.size()
	}
	return u
}

// CoveredSince returns the event time from which every open shard has seen all events of a series.
// A window of the series is warm one length later. There is no such time before the first event.
func (s *Store) CoveredSince(series uint64) (micros int64, ok bool) {
	for _, shard := range s.openShards() {
		if since, known := shard.lanes[Windows].coveredSince(series); known && (!ok || since > micros) {
			micros, ok = since, true
		}
	}
	return micros, ok
}

func (s *Store) openShards() []*Shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.shards))
}
