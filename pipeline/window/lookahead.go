package window

import (
	"unsafe"

	"rulecast/internal/cache"
)

const (
	// stride is how many asks are counted while one level of a later ask's memory is on its way.
	stride = 4
	levels = 5
)

// A lookahead has the processor fetch what asks will need before their turn, one level of indirection
// at a time, so that cache misses overlap with counting. Asks in between may move what it has found:
// that makes a fetch useless, but never wrong.
type lookahead struct {
	sightings [32]sighting // more than levels × stride
	expected  uint64       // the hash that the disk was last told of
}

type sighting struct {
	segment *segment
	offset  int
	hot     *hotKey
}

// step is called with each ask's index, from -levels × stride on.
func (l *lookahead) step(i int, items []ask, series []askedSeries, disk Disk) {
	at := func(level int) (*sighting, *ask) {
		if j := uint(i + (levels-level)*stride); j < uint(len(items)) {
			return &l.sightings[j%uint(len(l.sightings))], &items[j]
		}
		return nil, nil
	}
	if s, a := at(0); s != nil {
		g := series[a.series].segmentOf(a.hash)
		s.segment, s.hot = g, nil
		cache.Prefetch(unsafe.Pointer(&g.index[int(a.hash)&(len(g.index)-1)]), 1)
	}
	if s, a := at(1); s != nil {
		s.offset = s.segment.guess(a.hash)
		s.fetchData(0, 2*cache.Line)
	}
	if s, a := at(2); s != nil {
		if s.offset == len(s.segment.data) && series[a.series].evicted && a.hash != l.expected {
			l.expected = a.hash
			disk.ExpectEvicted(a.hash)
		}
		s.fetchRecord()
	}
	if s, _ := at(3); s != nil && s.hot != nil && !s.hot.isEmpty() {
		cache.Prefetch(unsafe.Pointer(unsafe.SliceData(s.hot.chunks)), 1)
		cache.PrefetchAll(s.hot.sliders)
	} else if s != nil && len(s.segment.text) > 0 {
		s.fetchBoxes()
	}
	if s, _ := at(4); s != nil && s.hot != nil && !s.hot.isEmpty() {
		s.hot.fetchEnds()
	}
}

// guess returns the offset at which a key's record probably is, or will be.
func (g *segment) guess(hash uint64) int {
	mask := len(g.index) - 1
	for i := int(hash) & mask; g.index[i] != 0; i = (i + 1) & mask {
		if g.index[i]&^offsetMask == tagOf(hash) {
			return offsetOf(g.index[i])
		}
	}
	return len(g.data)
}

func (s *sighting) fetchData(skip, bytes int) {
	if data := s.segment.data; s.offset+skip < cap(data) {
		cache.Prefetch(unsafe.Pointer(&data[:cap(data)][s.offset+skip]), bytes)
	}
}

// record returns nil unless what lies at the offset now can be read as a record.
func (s *sighting) record() record {
	if s.offset+keyStart >= len(s.segment.data) {
		return nil
	}
	r := record(s.segment.data[s.offset:])
	if r[roomByte] == 0 || r[countByte] > r[roomByte] || r.size() > len(r) {
		return nil
	}
	return r
}

func (s *sighting) fetchBoxes() {
	r := s.record()
	if r == nil {
		return
	}
	for _, e := range r.entries() {
		if at := uint64(e.value >> 8); e.value&kindBits == boxedCell && at < uint64(len(s.segment.text)) {
			cache.Prefetch(unsafe.Pointer(&s.segment.text[at]), 1)
		}
	}
}

func (s *sighting) fetchRecord() {
	g, r := s.segment, s.record()
	if r == nil {
		return
	}
	used := recordSize(int(r[keyLengthByte]), int(r[countByte])+1)
	if used > cache.Line {
		s.fetchData(2*cache.Line, used-cache.Line)
	}
	if r.isHot() && r[countByte] == 1 {
		if i := r.entries()[0].at; uint64(i) < uint64(len(g.hot)) {
			s.hot = g.hot[i]
			cache.PrefetchOne(s.hot)
		}
	}
}

func (h *hotKey) fetchEnds() {
	first, last := &h.chunks[0], &h.chunks[len(h.chunks)-1]
	cache.Prefetch(unsafe.Pointer(&first.entries[0]), 1)
	cache.Prefetch(unsafe.Pointer(&last.entries[len(last.entries)-1]), 2*cache.Line)
	cache.Prefetch(unsafe.Pointer(last.text), 1)
	for i := range h.sliders {
		cache.PrefetchOne(h.sliders[i].main)
	}
}
