package window

import "slices"

// A segment is split once its live records and boxes pass a limit. That is lower the more series
// there are, since keys are evicted from one segment of each at a time.
const (
	minSegment, maxSegment = 8 << 10, 128 << 10
	stretchBytes           = 2 << 20
	// A few large keys pass the lowest limit. Parting them could take a directory of any depth.
	fewestToSplit = 16
)

func segmentLimit(series int) int { return min(max(stretchBytes/series, minSegment), maxSegment) }

// Usage is what a shard holds in memory.
type Usage struct {
	Bytes, Keys int64
	Busy        int64 // those of the Bytes that Evict has found it cannot take
}

func (u *Usage) add(more Usage) {
	u.Bytes, u.Keys, u.Busy = u.Bytes+more.Bytes, u.Keys+more.Keys, u.Busy+more.Busy
}

// A table holds the keys of one series, by extendible hashing: the first bits of a hash choose a segment.
type table struct {
	directory []*segment // a segment of less than the table's depth fills several neighbouring places
	depth     int
	segments  []*segment // each once
	usage     *Usage     // the shard's
}

func newTable(usage *Usage) table {
	g := &segment{sweptAt: never}
	t := table{directory: []*segment{g}, segments: []*segment{g}, usage: usage}
	g.reindex()
	t.recount(g)
	return t
}

func (t *table) placeOf(hash uint64) uint64     { return hash >> 1 >> (63 - t.depth) }
func (t *table) segmentOf(hash uint64) *segment { return t.directory[t.placeOf(hash)] }

// charge notes that a segment has grown.
func (t *table) charge(g *segment, growth Usage) {
	g.counted.add(growth)
	t.usage.add(growth)
}

func (t *table) recount(g *segment) {
	t.release(g)
	t.charge(g, g.measure())
}

func (t *table) release(g *segment) {
	t.charge(g, Usage{-g.counted.Bytes, -g.counted.Keys, -g.counted.Busy})
}

// compact leaves in g the records that keep accepts, and makes room for more.
func (t *table) compact(g *segment, keep func(record) bool) {
	g.compact(keep)
	g.reindex()
	t.recount(g)
}

// makeRoom returns the segment of hash, compacted and if need be split.
func (t *table) makeRoom(hash uint64, limit int, keep func(record) bool) *segment {
	g := t.segmentOf(hash)
	g.compact(keep)
	if len(g.data)+len(g.text) <= limit || g.keys < fewestToSplit {
		g.reindex()
		t.recount(g)
		return g
	}
	if g.depth == t.depth {
		t.deepen()
	}
	halves := g.halves()
	width := 1 << (t.depth - g.depth)
	start := int(t.placeOf(hash)) &^ (width - 1)
	for i := range width {
		t.directory[start+i] = halves[2*i/width]
	}
	t.segments[slices.Index(t.segments, g)] = halves[0]
	t.segments = append(t.segments, halves[1])
	t.release(g)
	for _, half := range halves {
		half.reindex()
		t.recount(half)
	}
	return t.segmentOf(hash)
}

func (t *table) deepen() {
	doubled := make([]*segment, 2*len(t.directory))
	for i := range doubled {
		doubled[i] = t.directory[i/2]
	}
	t.directory = doubled
	t.depth++
}
