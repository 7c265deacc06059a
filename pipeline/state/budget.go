package state

import (
	"cmp"

	"os"

	"rulecast/pipeline/window"
)

// Shares of the memory budget, in percent. What they leave is for the copies that a flush makes.
const (
	loadShare   = 70  // up to here, a shard that is opened keeps its keys in memory
	evictShare  = 85  // from here, keys are evicted to the spills
	targetShare = 82  // down to here
	waitShare   = 100 // from here, counting waits for the flush that is under way
	spillShare  = 60  // when the spills' indexes take this much, their oldest keys are left to Badger
)

const (
	// A spill is rewritten when its file has grown by this factor, and this much more.
	spillGrowth = 3
	spillSlack  = 1 << 20
	// spaceStep is how much a spill grows between two looks at the free space.
	spaceStep = 16 << 20
)

func (s *Store) share(percent int64) int64 { return s.options.Memory / 100 * percent }

func (s *Store) isOver(percent int64) bool {
	return s.options.Memory > 0 && s.memory.Load() > s.share(percent)
}

func (s *Store) areSpillsFull() bool {
	return s.options.Memory > 0 && s.spilled.Load()*spillKeyBytes > s.share(spillShare)
}

// account brings the store's totals up to date.
func (l *lane) account() {
	usage, spilled := l.windows.Usage(), int64(l.spill.keys())
	if usage.Bytes += spilled * spillKeyBytes; usage != l.usage || spilled != l.spilled {
		l.store.memory.Add(usage.Bytes - l.usage.Bytes)
		l.store.keys.Add(usage.Keys - l.usage.Keys)
		l.store.spilled.Add(spilled - l.spilled)
		l.usage, l.spilled = usage, spilled
	}
}

// keepBudget evicts the lane's share of what the store has too much.
func (l *lane) keepBudget() error {
	l.account()
	defer l.account()
	if l.spill != nil {
		canRelease := l.store.areSpillsFull() && l.released != l.flushed
		if canRelease || l.spill.size > spillGrowth*l.rewritten+spillSlack {
			if err := l.rewriteSpill(); err != nil {
				return err
			}
			l.account()
		}
	}
	if !l.store.isOver(evictShare) {
		return nil
	}
	share := float64(l.usage.Bytes) / float64(l.store.memory.Load())
	return l.evict(int64(share*float64(l.store.share(targetShare))) - l.spilled*spillKeyBytes)
}

func (l *lane) evict(bytes int64) (err error) {
	if l.spill == nil {
		if l.spill, err = l.store.newSpill(0); err != nil {
			return err
		}
	}
	before := l.spill.size
	l.windows.Evict(bytes, l.spill.put)
	if err := l.spill.writer.Flush(); err != nil || before/spaceStep == l.spill.size/spaceStep {
		return err
	}
	return checkSpace(l.store.spillDir(), spaceStep, freeSpace)
}

func (s *Store) spillDir() string { return cmp.Or(s.options.Dir, os.TempDir()) }

func (s *Store) newSpill(bytes int64) (*spill, error) {
	if err := checkSpace(s.spillDir(), bytes, freeSpace); err != nil {
		return nil, err
	}
	return newSpill(s.spillDir())
}

// rewriteSpill drops the copies that were taken back or have expired. If the spills are full, it also
// leaves up to a quarter of the keys to Badger.
func (l *lane) rewriteSpill() error {
	next, err := l.store.newSpill(l.spill.size / 2)
	if err != nil {
		return err
	}
	old, summary, surplus := l.spill, l.windows.Summary(), 0
	if l.store.areSpillsFull() {
		surplus, l.released = old.keys()/4+1, l.flushed
	}
	l.spill = next
	err = old.moveTo(next, func(p pair) (bool, error) {
		if expired, err := summary.Expired(p.key, p.value); expired || err != nil {
			surplus--
			return false, err
		}
		if surplus <= 0 || window.StampOf(p.value) > l.flushed {
			return true, nil
		}
		surplus--
		return false, l.windows.Load(p.key, p.value, false)
	})
	l.rewritten = next.size
	return err
}

// needsFlush reports whether the lane has enough unsaved keys that a flush would make room in the spills.
func (l *lane) needsFlush() bool {
	return l.released == l.flushed && l.spilled > 0 && l.windows.Tick()-l.flushed > uint64(l.spilled/8)
}
