package window

import (
	"math"

	"rulecast/internal/cache"
)

type victim struct {
	series  *series
	segment *segment
}

// Evict passes keys to put, the longest unused first, and drops them from memory.
// It stops when the shard is down to the given size, or a turn through all segments has freed no key.
func (s *Shard) Evict(bytes int64, put func(name, value []byte)) (evicted Span) {
	evicted = Span{}
	for keysAtTurn := int64(0); s.usage.Bytes > bytes; {
		if len(s.victims) == 0 {
			if s.usage.Keys == keysAtTurn || s.usage.Keys == 0 {
				break
			}
			keysAtTurn = s.usage.Keys
			s.listVictims()
		}
		v := s.victims[0]
		s.victims[0] = victim{}
		s.victims = s.victims[1:]
		if v.segment.counted.Keys > 0 { // not so, if it has been split or dropped since
			evicted.cover(v.series.id, s.evictFrom(v.series, v.segment, put))
		}
	}
	return evicted
}

func (s *Shard) listVictims() {
	for _, sr := range s.series {
		for _, g := range sr.segments {
			s.victims = append(s.victims, victim{sr, g})
		}
	}
}

// evictFrom evicts the keys of a segment that have been unused for longer than the average.
func (s *Shard) evictFrom(sr *series, g *segment, put func(name, value []byte)) Extent {
	cache.PrefetchAll(g.data)
	var sum float64
	for r := range g.records() {
		sum += float64(r.stamp())
	}
	isLive, mean := s.sweeper(sr, g), uint64(math.Ceil(sum/float64(g.keys)))
	var value []byte
	evicted := Extent{Newest: never}
	sr.evicted = true
	sr.compact(g, func(r record) bool {
		if !isLive(r) {
			return false
		}
		if r.stamp() > mean || r.isHot() && !s.hasRested(g.hotKey(r), r.stamp()) {
			return true
		}
		s.name, value = appendName(s.name[:0], sr.id, r.key()), appendValue(value[:0], g, r)
		put(s.name, value)
		evicted = evicted.join(Extent{r.stamp(), g.newest(r)})
		return false
	})
	return evicted
}

// hasRested lets a hot key go only after as many asks as it has entries, which pay for reading it back.
func (s *Shard) hasRested(h *hotKey, stamp uint64) bool {
	return stamp > s.tick || s.tick-stamp >= uint64(h.bytes/entrySize)
}
