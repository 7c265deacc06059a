package window

import (
	"unsafe"

	"rulecast/internal/cache"
)

// A lookahead has the processor fetch what the next asks will need, one level of indirection at a time, so that
// their cache misses overlap. Counting may move what it has found: that makes a fetch useless, but never wrong.
type lookahead [cache.Group]sighting

type sighting struct {
	segment *segment
	offset  int
	hot     *hotKey
}

func (l *lookahead) fetch(items []ask, series []askedSeries, disk Disk) {
	seen := l[:len(items)]
	for i := range seen {
		a := &items[i]
		g := series[a.series].segmentOf(a.hash)
		seen[i].segment, seen[i].hot = g, nil
		cache.PrefetchOne(&g.index[int(a.hash)&(len(g.index)-1)])
	}
	for i := range seen {
		seen[i].offset = seen[i].segment.guess(items[i].hash)
	}
	for i := range seen {
		seen[i].fetchData(0, cache.Line)
	}
	var expected uint64
	for i := range seen {
		s, a := &seen[i], &items[i]
		if s.offset == len(s.segment.data) && series[a.series].evicted && a.hash != expected {
			expected = a.hash
			disk.ExpectEvicted(a.hash)
		}
		s.fetchRecord()
	}
	hot := make([]*hotKey, 0, cache.Group)
	for i := range seen {
		if s := &seen[i]; s.hot != nil && !s.hot.isEmpty() {
			hot = append(hot, s.hot)
			cache.PrefetchOne(&s.hot.chunks[0])
			cache.PrefetchAll(s.hot.sliders)
		} else if len(s.segment.text) > 0 {
			s.fetchBoxes()
		}
	}
	for _, h := range hot {
		h.fetchEnds()
	}
	for _, h := range hot {
		h.fetchFrameEdges()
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

// record returns nil for a key that is not in memory.
func (s *sighting) record() record {
	if s.offset == len(s.segment.data) {
		return nil
	}
	return s.segment.data[s.offset:]
}

func (s *sighting) fetchBoxes() {
	r := s.record()
	if r == nil || r.isHot() {
		return
	}
	for _, e := range r.entries() {
		if e.value&kindBits == boxedCell {
			cache.PrefetchOne(&s.segment.text[e.value>>8])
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
		s.fetchData(cache.Line, used-cache.Line)
	}
	if r.isHot() {
		s.hot = g.hotKey(r)
		cache.PrefetchOne(s.hot)
	}
}

func (h *hotKey) fetchEnds() {
	first, last := &h.chunks[0], &h.chunks[len(h.chunks)-1]
	cache.PrefetchOne(&first.entries[0])
	cache.Prefetch(unsafe.Pointer(&last.entries[len(last.entries)-1]), 2*entrySize)
	cache.Prefetch(unsafe.Pointer(last.text), 1)
	for i := range h.sliders {
		cache.PrefetchOne(h.sliders[i].main)
	}
}

// fetchFrameEdges fetches what is about to leave each frame.
func (h *hotKey) fetchFrameEdges() {
	for i := range h.sliders {
		f := h.sliders[i].main
		if f == nil {
			continue
		}
		if at := f.start; at.chunk < len(h.chunks) && uint(at.index) < uint(len(h.chunks[at.chunk].entries)) {
			cache.PrefetchOne(&h.chunks[at.chunk].entries[at.index])
		}
		cache.PrefetchStart(f.extremes.candidates[f.extremes.gone:], 4)
	}
}
