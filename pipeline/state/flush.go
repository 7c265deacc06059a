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

// A frozenSpill holds nothing but the keys that were in a lane's spill.
type frozenSpill struct {
	spillView
	prefix  []byte
	flushed uint64 // keys stamped up to here are in Badger already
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
		l := &s.lanes[i]
		summaries[i] = l.windows.Save(func(name, value []byte) { f.keys.add(l.prefix, name, value) })
		if l.spill != nil && l.failed == nil {
			l.failed = f.freezeSpill(l)
		}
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

func (f *Flush) freezeSpill(l *lane) error {
	defer l.account()
	if err := l.rewriteSpill(); err != nil {
		return err
	}
	view, err := l.spill.view()
	if err == nil {
		f.spills = append(f.spills, frozenSpill{view, l.prefix, l.flushed})
	}
	return err
}

// Discard gives a flush up. The next one takes its keys too.
func (f *Flush) Discard() {
	for _, frozen := range f.spills {
		_ = frozen.file.Close() // it was only read
	}
	f.spills = nil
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
	if f.err != nil {
		return f.err
	}
	d, err := s.store.needDisk()
	if err != nil {
		return err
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

func (f *Flush) writeKeys(d *disk) error {
	for _, frozen := range f.spills {
		err := frozen.each(func(_ int64, p pair) error {
			if window.StampOf(p.value) > frozen.flushed {
				f.keys.add(frozen.prefix, p.key, p.value)
			}
			if len(f.keys.slabs) < spillSlabs {
				return nil
			}
			return f.writeCopies(d)
		})
		if err != nil {
			return err
		}
	}
	return f.writeCopies(d)
}

func (f *Flush) writeCopies(d *disk) error {
	keys := f.keys
	f.keys, f.written = copies{}, f.written+keys.count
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
