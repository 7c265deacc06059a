package window

import "math"

type victim struct {
	series  *series
	segment *segment
}

// Evict drops saved, unchanged keys from memory, the longest unused first, until the shard is down to
// the given size or has no such key left.
func (s *Shard) Evict(bytes int64) {
	for s.usage.Bytes > bytes {
		if len(s.victims) == 0 && !s.listVictims() {
			return
		}
		v := s.victims[0]
		s.victims[0] = victim{}
		s.victims = s.victims[1:]
		if v.segment.counted.Bytes > 0 { // or it has been split or dropped since
			s.evictFrom(v.series, v.segment)
		}
	}
}

// listVictims starts another turn through the segments, unless the last found nothing and no more has been saved.
func (s *Shard) listVictims() bool {
	if !s.evictable {
		return false
	}
	s.evictable = false
	for _, sr := range s.series {
		for _, g := range sr.segments {
			s.victims = append(s.victims, victim{sr, g})
		}
	}
	return len(s.victims) > 0
}

// evictFrom evicts the older half of the saved keys of a segment.
func (s *Shard) evictFrom(sr *series, g *segment) {
	var sum, n float64
	for r := range g.records() {
		if s.canEvict(g, r) {
			sum, n = sum+float64(r.stamp()), n+1
		}
	}
	if n == 0 {
		return
	}
	s.evictable = true
	isLive, mean := s.sweeper(sr, g), uint64(math.Ceil(sum/n))
	sr.compact(g, func(r record) bool {
		if !isLive(r) {
			return false
		}
		if r.stamp() > mean || !s.canEvict(g, r) {
			return true
		}
		runs := g.runs(r, new([1]run))
		s.addCold(sr, r.key(), Extent{r.stamp(), runs[len(runs)-1].newest()})
		return false
	})
}

// canEvict lets a hot key go only after as many asks as it has entries, which pay for reading it back.
func (s *Shard) canEvict(g *segment, r record) bool {
	return r.stamp() <= s.saved && (!r.isHot() || s.tick-r.stamp() >= uint64(g.hotKey(r).bytes/entrySize))
}
