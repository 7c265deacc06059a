package state

import (
	"encoding/json"
	"slices"
	"time"

	"rulecast/pipeline/window"
)

const (
	minFlushInterval = 5 * time.Second
	// flushRest is how many times longer than all shards' flushes the time between them is.
	flushRest = 40
	// minEarlyFlush is the least change that is worth a flush for memory's sake.
	minEarlyFlush = 16 << 10
	// A flush looks at this many keys on disk for expiry, and two more for each that it wrote.
	minSweep = 1000
)

// FlushDue reports whether it is time to Freeze the shard: because memory is short, or a replay would take long.
func (s *Shard) FlushDue() bool {
	s.mu.Lock()
	flushing, age, cost := s.flushing, time.Since(s.flushedAt), s.flushCost
	s.mu.Unlock()
	if flushing {
		return false
	}
	if s.store.isOver(flushShare) && s.anyLane(func(l *lane) bool { return l.windows.Changed() > max(l.bytes/8, minEarlyFlush) }) {
		return true
	}
	return s.store.options.Dir != "" && s.store.hasRested(age, cost) && s.isChanged()
}

func (s *Store) hasRested(age, cost time.Duration) bool {
	if every := s.options.FlushEvery; every > 0 {
		return age >= every
	}
	return age >= minFlushInterval && age >= cost*flushRest*time.Duration(len(s.openShards()))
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

// A Flush is a copy of the keys that a shard has changed since its checkpoint. It must be written or
// discarded before the shard is frozen again.
type Flush struct {
	shard *Shard
	keys  copies
	saved saved
	cost  time.Duration
}

// Freeze copies the changed keys. Counting may go on at once.
func (s *Shard) Freeze() *Flush {
	start := time.Now()
	s.mu.Lock()
	s.flushing = true
	s.mu.Unlock()
	f := &Flush{shard: s}
	for i := range s.lanes {
		s.lanes[i].mu.Lock()
		defer s.lanes[i].mu.Unlock()
	}
	var summaries [laneCount]*window.Summary
	for i := range s.lanes {
		prefix := s.lanes[i].prefix
		summaries[i] = s.lanes[i].windows.Save(func(name, value []byte) { f.keys.add(prefix, name, value) })
	}
	for i := range s.lanes {
		l := &s.lanes[i]
		var other *window.Summary
		if summaries[i].Tick == l.flushed { // the lane is idle, and so is its clock
			other = summaries[1-i]
		}
		f.saved.Lanes[i] = savedLane{summaries[i], l.log.pass(summaries[i], other)}
	}
	f.cost = time.Since(start)
	return f
}

// Discard gives a flush up. The next one takes its keys too.
func (f *Flush) Discard() {
	f.shard.mu.Lock()
	defer f.shard.mu.Unlock()
	f.shard.flushing = false
}

// Write stores the keys, and then the checkpoint. All that was counted before Freeze must be committed
// to the changelog, and nothing counted since may lie below the checkpoint's offset.
func (f *Flush) Write(c Checkpoint) error {
	f.shard.writing.Lock()
	return f.writeAndUnlock(c)
}

func (f *Flush) writeAndUnlock(c Checkpoint) error {
	s, start := f.shard, time.Now()
	defer s.writing.Unlock()
	defer f.Discard()
	d, err := s.store.needDisk()
	if err != nil {
		return err
	}
	f.saved.Checkpoint = c
	checkpoint, err := json.Marshal(f.saved)
	if err != nil {
		return err
	}
	written, keys := f.keys.count, f.keys
	f.keys = copies{}
	if err := keys.write(d, keys.sorted()); err != nil {
		return err
	}
	if err := d.put(shardKey(checkpointPrefix, s.number), checkpoint); err != nil {
		return err
	}
	f.publish()
	for i := range s.lanes {
		if err := s.lanes[i].sweep(d, f.saved.Lanes[i].Summary, minSweep+2*written); err != nil {
			return explain(err)
		}
	}
	err = d.collectGarbage()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushedAt, s.flushCost = time.Now(), f.cost+time.Since(start)
	return err
}

// publish tells the shard that its checkpoint has moved.
func (f *Flush) publish() {
	s := f.shard
	for i := range s.lanes {
		l, summary := &s.lanes[i], f.saved.Lanes[i].Summary
		l.mu.Lock()
		l.windows.Saved(summary)
		l.flushed, l.summaryDue, l.logEnd = summary.Tick, true, max(l.logEnd, f.saved.Checkpoint.Offset)
		l.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoint, s.trim = f.saved.Checkpoint, f.saved.trimOffset()
}

// sweep deletes those of the next keys on disk that had expired by the checkpoint.
// What expired later must stay, for a replay starts from there.
func (l *lane) sweep(d *disk, checkpoint *window.Summary, keys int) error {
	var expired []pair
	start := append(slices.Clone(l.prefix), l.cursor...)
	l.cursor = nil
	err := d.scan(l.prefix, start, func(key, value []byte) error {
		name := key[len(l.prefix):]
		if keys--; keys < 0 {
			l.cursor = slices.Clone(name)
			return errEnough
		}
		gone, err := checkpoint.Expired(name, value)
		if gone {
			expired = append(expired, pair{key: slices.Clone(key)})
		}
		return err
	})
	if err != nil || len(expired) == 0 {
		return err
	}
	return d.write(expired)
}
