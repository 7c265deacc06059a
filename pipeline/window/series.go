package window

import "slices"

// A series is what a shard holds of one Series.
type series struct {
	retention
	table
	id      uint64
	plan    plan
	cold    coldKeys
	evicted bool   // some key has been evicted
	named   uint64 // the last pack that named it
	cursor  int    // the segment that was last looked at for a sweep
}

// open returns the series with this id, which is dropped if it is new.
func (s *Shard) open(id uint64) *series {
	sr := s.series[id]
	if sr == nil {
		sr = &series{retention: retention{Status: dropped}, table: newTable(&s.usage), id: id}
		s.series[id] = sr
	}
	return sr
}

// adopt makes s.asked the series that a pack names, and retires the windows that it no longer names.
// It reports whether any retention changed.
//
// Other instances may still send packs of an older rule set. Those take nothing away.
func (s *Shard) adopt(asks *Asks) (changed bool) {
	current := asks.batch >= s.batch
	changed = asks.batch > s.batch
	s.batch = max(s.batch, asks.batch)
	s.packs++
	s.asked = s.asked[:0]
	for _, named := range asks.series {
		sr := s.open(named.ID)
		if !sr.plan.isFor(named.Measures) {
			sr.plan = newPlan(named.Measures)
		}
		needed := sr.plan.longest() + s.lateness
		if !current && sr.Status != dropped {
			needed = max(needed, sr.Needed)
		}
		if sr.Status != inUse && !sr.plan.isCooldown() {
			s.windows = append(s.windows, sr)
		}
		changed = sr.use(needed, s.tick, s.clock.Now, asks.first) || changed
		sr.Cooldown, sr.named = sr.plan.isCooldown(), s.packs
		s.asked = append(s.asked, askedSeries{sr, sr.plan})
	}
	s.windows = slices.DeleteFunc(s.windows, func(sr *series) bool {
		if !current || sr.named == s.packs {
			return false
		}
		sr.retire(s.clock.Now)
		changed = true
		return true
	})
	return changed
}

// wildStart is far more than the longest window.
const wildStart = 1000 * day

// disownWildStart is called at a shard's third event. If the first had a wild time, the windows that
// began with it begin with the second instead. They would else be partial for too long, or never.
func (s *Shard) disownWildStart() {
	second, third := s.clock.Latest[1], s.clock.Latest[2]
	for _, sr := range s.windows {
		if sr.Since > max(second, third)+wildStart || sr.Since < min(second, third)-wildStart {
			sr.Since = second
		}
	}
}

// advance moves stream time on, after the clock has completed a block.
func (s *Shard) advance() {
	now := s.clock.reading(s.lateness)
	if now < s.clock.Now {
		for _, sr := range s.series {
			sr.stepBack(s.tick, s.clock.Now, now)
		}
	}
	s.clock.Now = now
	if s.clock.Blocks%recentBlocks != 0 {
		return
	}
	for _, sr := range s.series {
		sr.round(s.tick, s.clock.Round, now)
		if sr.Cooldown && sr.named != s.packs && sr.outlived(sr.Reach, now) {
			sr.Status = dropped // packs name a cooldown only when it fires, so nothing else retires it
		}
		s.sweep(sr)
	}
	s.clock.Round = now
}

// sweepsPerRound bounds the pause when a jump in time has made every segment due.
const sweepsPerRound = 2

// sweep frees what has expired in segments that no new events fill.
func (s *Shard) sweep(sr *series) {
	if sr.Status == dropped && s.tick >= s.ahead {
		for _, g := range sr.segments {
			sr.release(g)
		}
		s.usage.Bytes -= sr.cold.size()
		delete(s.series, sr.id)
		return
	}
	s.forgetCold(sr)
	horizon := sr.horizon(s.clock.Now)
	for range min(sweepsPerRound, len(sr.segments)) {
		sr.cursor = (sr.cursor + 1) % len(sr.segments)
		if g := sr.segments[sr.cursor]; max(horizon-g.sweptAt, g.sweptAt-horizon) > sr.Keep {
			sr.compact(g, s.sweeper(sr, g))
		} else if g.counted.Busy > 0 {
			s.remarkBusy(sr, g)
		}
	}
}

// sweeper returns a filter for compacting g, which drops what has expired.
func (s *Shard) sweeper(sr *series, g *segment) func(record) bool {
	g.sweptAt = sr.horizon(s.clock.Now)
	return func(r record) bool { return g.settle(r, s.limitsOf(sr, r.stamp()), false) }
}

// limitsOf spares the keys that are ahead of a replay: what is kept of them is not known yet.
func (s *Shard) limitsOf(sr *series, stamp uint64) limits {
	if stamp > s.tick {
		return keepAll
	}
	return sr.limits(stamp, s.clock.Now)
}
