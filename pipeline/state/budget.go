package state

import (
	"log/slog"

	"github.com/dustin/go-humanize"
)

// Shares of the memory budget, in percent. What they leave is for the copies that a flush or an eviction makes.
const (
	loadShare  = 70 // up to here, a shard that is opened keeps its keys in memory
	evictShare = 85 // from here, keys are evicted to the spills
	stepShare  = 6  // this much of them at a time
	// No more than this of what cannot be evicted counts, so the other keys keep a quarter. They would else be read
	// from disk at every ask.
	pinnedShare    = 60
	overdrawnShare = 100 - (evictShare - pinnedShare) // from here, it and they pass the budget together
)

const (
	// maxStep keeps the pause of one shard's eviction short, however large the budget is.
	maxStep = 4 << 20
	// tidyEvery is the number of ticks after which a spill that gets no new keys is searched for what has expired.
	tidyEvery = 1 << 16
)

func (s *Store) share(percent int64) int64 { return s.options.Memory / 100 * percent }

// pinned is the spills' indexes and the busy keys.
func (s *Store) pinned() int64       { return s.spillMemory.Load() + s.busy.Load() }
func (s *Store) pinnedCharge() int64 { return min(s.pinned(), s.share(pinnedShare)) }
func (s *Store) evictable() int64    { return s.resident.Load() - s.busy.Load() }

func (s *Store) isOver(percent int64) bool {
	return s.options.Memory > 0 && s.evictable()+s.pinnedCharge() > s.share(percent)
}

// account brings the store's totals up to date.
func (l *lane) account() {
	if usage := l.windows.Usage(); usage != l.usage {
		l.store.resident.Add(usage.Bytes - l.usage.Bytes)
		l.store.keys.Add(usage.Keys - l.usage.Keys)
		l.store.busy.Add(usage.Busy - l.usage.Busy)
		l.usage = usage
	}
}

func (l *lane) accountSpill() {
	now := l.spill.footprint()
	l.store.spillKeys.Add(now.keys - l.spilled.keys)
	l.store.spillMemory.Add(now.memory - l.spilled.memory)
	l.store.spillDisk.Add(now.disk - l.spilled.disk)
	l.spilled = now
}

func (s *Store) warnIfOverdrawn() {
	if s.pinned() > s.share(overdrawnShare) && !s.overdrawn.Swap(true) {
		slog.Warn("the windows outgrow --memory, since very busy keys and the index of evicted ones cannot go to disk: raise --memory",
			"busy_bytes", humanize.IBytes(uint64(s.busy.Load())), "index_bytes", humanize.IBytes(uint64(s.spillMemory.Load())))
	}
}

// A round of evictions takes the same share from every lane, as soon as each is next at work.
// So shards pause side by side, and not one after another.
type round struct{ keep float64 }

// startRound makes room for a step, beside what the store has too much.
func (s *Store) startRound() {
	step := min(s.share(stepShare), maxStep*int64(len(s.openShards())))
	target := s.share(evictShare) - s.pinnedCharge() - step
	s.round.Store(&round{keep: float64(target) / float64(max(s.evictable(), 1))})
}

func (l *lane) keepBudget() error {
	defer l.store.warnIfOverdrawn()
	l.account()
	if s := l.store; l.round == s.round.Load() && s.isOver(evictShare) {
		if s.tendIdleLanes(); s.isOver(evictShare) {
			s.startRound()
		}
	}
	return l.tend()
}

// tendIdleLanes finishes a round. Lanes that get no packs, as while other shards are restored, would else keep all they have.
func (s *Store) tendIdleLanes() {
	for _, shard := range s.openShards() {
		for i := range shard.lanes {
			if l := &shard.lanes[i]; l.mu.TryLock() {
				if l.failed == nil {
					l.failed = l.tend()
				}
				l.mu.Unlock()
			}
		}
	}
}

// tend does the lane's part of the latest round, and looks after its spill.
func (l *lane) tend() error {
	untidy := len(l.spill.runs) > 0 && l.windows.Tick()-l.tidied >= tidyEvery
	if l.spill.mustEndMerge() {
		if err := l.spill.endMerge(); err != nil {
			return err
		}
		untidy = true
	}
	if round := l.store.round.Load(); round != l.round {
		if err := l.evict(int64(round.keep * float64(l.evictable()))); err != nil {
			return err
		}
		l.round, untidy = round, true
	}
	if untidy {
		l.spill.tidy(l.windows.Summary())
		l.tidied = l.windows.Tick()
		l.accountSpill()
	}
	return nil
}

func (l *lane) evictable() int64 { return l.windows.Usage().Bytes - l.windows.Usage().Busy }

// evict stops when what is evictable is down to a size, or a whole turn through the hashes has freed little: each takes a file.
func (l *lane) evict(downTo int64) error {
	defer l.account()
	keys := evictedPool.Get().(*evicted)
	defer evictedPool.Put(keys)
	bytes := l.evictable()
	for turned, before := 0.0, bytes; bytes > downTo; {
		keys.takeFrom(l.windows)
		if err := l.spill.add(keys); err != nil {
			return err
		}
		if bytes, turned = l.evictable(), turned+keys.Share(); turned >= 1 {
			if bytes > before*3/4 {
				break
			}
			turned, before = 0, bytes
		}
	}
	return l.spill.flush()
}
