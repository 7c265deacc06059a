package state

// Shares of the memory budget, in percent. What they leave is for the copies that a flush or an eviction makes.
const (
	loadShare  = 70 // up to here, a shard that is opened keeps its keys in memory
	evictShare = 85 // from here, keys are evicted to the spills
	stepShare  = 12 // this much of them at a time
	// The spills take no more than this from the keys in memory. If they need more, the budget is overdrawn.
	spillShare = 60
)

const (
	// maxStep keeps the pause of one eviction short, however large the budget is.
	maxStep = 8 << 20
	// tidyEvery is the number of ticks after which a spill that gets no new keys is searched for what has expired.
	tidyEvery = 1 << 16
)

func (s *Store) share(percent int64) int64 { return s.options.Memory / 100 * percent }

func (s *Store) isOver(percent int64) bool {
	return s.options.Memory > 0 && s.resident.Load()+min(s.spillMemory.Load(), s.share(spillShare)) > s.share(percent)
}

// account brings the store's totals up to date.
func (l *lane) account() {
	if usage := l.windows.Usage(); usage != l.usage {
		l.store.resident.Add(usage.Bytes - l.usage.Bytes)
		l.store.keys.Add(usage.Keys - l.usage.Keys)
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

// keepBudget evicts the lane's share of a step, and of what the store has too much.
func (l *lane) keepBudget() error {
	l.account()
	over := l.store.isOver(evictShare)
	if !over && (len(l.spill.runs) == 0 || l.windows.Tick()-l.tidied < tidyEvery) {
		return nil
	}
	defer l.accountSpill()
	if over {
		if err := l.evict(); err != nil {
			return err
		}
	}
	l.tidied = l.windows.Tick()
	return l.spill.tidy(l.windows.Summary())
}

func (l *lane) evict() error {
	defer l.account()
	s := l.store
	share := float64(l.usage.Bytes) / float64(max(s.resident.Load(), 1))
	allowed := int64(share * float64(s.share(evictShare)-min(s.spillMemory.Load(), s.share(spillShare))))
	step := min(int64(share*float64(s.share(stepShare))), maxStep)

	var evicted copies
	l.windows.Evict(allowed-step, func(name, value []byte) { evicted.add(nil, name, value) })
	if evicted.count == 0 {
		return nil
	}
	return l.spill.add(&evicted)
}
