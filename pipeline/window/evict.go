package window

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"

	"rulecast/internal/cache"
)

// A Stretch is the key hashes from First to Last.
type Stretch struct{ First, Last uint64 }

// Share is the part of all hashes that the stretch has.
func (s Stretch) Share() float64 { return (float64(s.Last-s.First) + 1) / (1 << 64) }

// Evict takes the next stretch of hashes, in rising order and then from zero again, so a key's series leave together.
// It passes the keys there to put and drops them from memory, but for those that were used lately, and the busy ones.
func (s *Shard) Evict(put func(hash uint64, name, value []byte)) (Stretch, Span) {
	stretch := s.nextStretch()
	s.hand = stretch.Last + 1
	unusedSince, evicted := s.evictionStamp(stretch), Span{}
	var value []byte
	for _, sr := range s.series {
		extent := Extent{Newest: never}
		for g := range sr.segmentsIn(stretch) {
			isLive := s.sweeper(sr, g)
			sr.compact(g, func(r record) bool {
				if !isLive(r) {
					return false
				}
				if s.markBusy(g, r) || r.stamp() > unusedSince {
					return true
				}
				hash := maphash.Bytes(keySeed, r.key())
				if hash < stretch.First || hash > stretch.Last {
					return true
				}
				s.name, value = appendName(s.name[:0], sr.id, r.key()), appendValue(value[:0], g, r)
				put(hash, s.name, value)
				extent = extent.join(Extent{r.stamp(), g.newest(r)})
				return false
			})
		}
		if extent.Newest != never {
			sr.evicted, evicted[sr.id] = true, extent
		}
	}
	return stretch, evicted
}

// nextStretch is about as wide as a usual segment. One that is wider is gone through again for the next stretch,
// which at this width at most doubles the work of a turn. Hot keys narrow it, as they are large but quick to pass.
func (s *Shard) nextStretch() Stretch {
	here, all := int64(1), int64(1)
	for _, sr := range s.series {
		g := sr.segmentOf(s.hand)
		here, all = here+int64(cap(g.data)), all+int64(cap(g.data))<<g.depth
	}
	stretches := max(all/here, s.usage.Bytes/(4*here+stretchBytes))
	return Stretch{s.hand, s.hand | math.MaxUint64>>(bits.Len64(uint64(stretches))-1)}
}

// evictionStamp is that of a key which has been unused for a third of the stretch's average time. Sparing more
// would cost: each key that stays is moved and hashed again, and a turn that frees less makes a smaller run.
func (s *Shard) evictionStamp(stretch Stretch) uint64 {
	mean := s.meanStamp(stretch)
	return mean + (max(s.tick, mean)-mean)/3*2
}

func (s *Shard) meanStamp(stretch Stretch) uint64 {
	var sum, keys float64
	for _, sr := range s.series {
		for g := range sr.segmentsIn(stretch) {
			cache.PrefetchAll(g.data)
			for r := range g.records() {
				sum += float64(r.stamp())
			}
			keys += float64(g.keys)
		}
	}
	return uint64(math.Ceil(sum / max(keys, 1)))
}

// segmentsIn yields the segments that have keys, and overlap a stretch.
func (t *table) segmentsIn(stretch Stretch) iter.Seq[*segment] {
	return func(yield func(*segment) bool) {
		var last *segment
		for _, g := range t.directory[t.placeOf(stretch.First) : t.placeOf(stretch.Last)+1] {
			if g != last && g.keys > 0 && !yield(g) {
				return
			}
			last = g
		}
	}
}
