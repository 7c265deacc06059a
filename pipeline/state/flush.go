package state

import (
	"cmp"
	"encoding/json"
	"time"

	"rulecast/pipeline/window"
)

// spillSlabs is how much of a spill is sorted and written at a time.
const spillSlabs = 64

// A Flush is a copy of the keys that a shard has changed since its checkpoint. It must be written or
// discarded before the shard is frozen again.
type Flush struct {
	shard   *Shard
	keys    copies
	spills  []frozenSpill
	err     error // of Freeze
	saved   saved
	written int // keys
	cost    time.Duration
}

// A frozenSpill is what a lane's spill held that may not be in Badger.
type frozenSpill struct {
	*spill
	prefix  []byte
	flushed uint64 // keys stamped up to here are in Badger already
}

// Freeze copies the changed keys. Counting may go on at once. The store must have a directory.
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
		l := &s.lanes[i]
		summaries[i] = l.windows.Save(func(name, value []byte) { f.keys.add(l.prefix, name, value) })
		f.spills = append(f.spills, frozenSpill{l.spill.since(l.flushed), l.prefix, l.flushed})
		f.err = cmp.Or(f.err, explain(l.failed))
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
	for _, frozen := range f.spills {
		frozen.close()
	}
	f.spills = nil
	f.shard.mu.Lock()
	defer f.shard.mu.Unlock()
	f.shard.flushing = false
}

// Write stores the keys, and then the checkpoint. All that was counted before Freeze must be committed
// to the changelog, and nothing counted since may lie below the checkpoint's offset.
func (f *Flush) Write(c Checkpoint) error {
	s, d, start := f.shard, f.shard.store.disk, time.Now()
	defer f.Discard()
	if f.err != nil {
		return f.err
	}
	f.saved.Checkpoint = c
	checkpoint, err := json.Marshal(f.saved)
	if err != nil {
		return err
	}
	if err := f.writeKeys(d); err != nil {
		return err
	}
	if err := d.put(shardKey(checkpointPrefix, s.number), checkpoint); err != nil {
		return err
	}
	f.publish()
	for i := range s.lanes {
		if err := s.lanes[i].sweep(d, f.saved.Lanes[i].Summary, minSweep+2*f.written); err != nil {
			return explain(err)
		}
	}
	err = d.collectGarbage()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushedAt, s.flushCost = time.Now(), f.cost+time.Since(start)
	return err
}

// writeKeys ends with those that were in memory, as a spill may have older copies of them.
func (f *Flush) writeKeys(d *disk) error {
	if err := f.writeSpills(d); err != nil {
		return err
	}
	return f.writeCopies(d, &f.keys)
}

func (f *Flush) writeSpills(d *disk) error {
	var keys copies
	for _, frozen := range f.spills {
		err := eachNewest(frozen.runs, func(_ uint64, p packed) error {
			if window.StampOf(p.value()) > frozen.flushed {
				keys.add(frozen.prefix, p.key(), p.value())
			}
			if len(keys.slabs) < spillSlabs {
				return nil
			}
			return f.writeCopies(d, &keys)
		})
		if err != nil {
			return err
		}
	}
	return f.writeCopies(d, &keys)
}

// writeCopies empties keys.
func (f *Flush) writeCopies(d *disk, keys *copies) error {
	defer func() { *keys = copies{} }()
	f.written += keys.count
	return keys.write(d, keys.sorted())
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
