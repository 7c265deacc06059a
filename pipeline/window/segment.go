package window

import (
	"bytes"
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"unsafe"

	"rulecast/internal/cache"
)

// A slot of the index holds a record's offset, in eights and plus one, below some bits of its key's hash.
const (
	offsetBits = 20
	offsetMask = 1<<offsetBits - 1
)

const minTextLimit = 1 << 10

// A segment holds the keys whose hashes start with the same bits. Records and boxes are only ever
// appended. When there is no room left, compact slides the live ones together and indexes them anew,
// so there are no free lists and no tombstones, and a pause is as short as a segment is small.
type segment struct {
	index     []uint32 // linear probing
	data      []byte   // records
	keys      int
	textLimit int
	text      []byte // the boxes of small keys
	counted   Usage  // as the shard's usage has it
	hot       []*hotKey

	depth   int   // how many bits the hashes share
	sweptAt int64 // the horizon at the last compaction
}

func tagOf(hash uint64) uint32 { return uint32(hash) &^ offsetMask }

func offsetOf(slot uint32) int { return int(slot&offsetMask-1) * 8 }

func (g *segment) recordAt(slot uint32) record { return g.data[offsetOf(slot):] }

// find returns the key's place in the index, or the free place where it belongs and a nil record.
func (g *segment) find(hash uint64, key []byte) (int, record) {
	mask := len(g.index) - 1
	for i := int(hash) & mask; ; i = (i + 1) & mask {
		slot := g.index[i]
		if slot == 0 {
			return i, nil
		}
		if slot&^offsetMask == tagOf(hash) {
			if r := g.recordAt(slot); bytes.Equal(r.key(), key) {
				return i, r
			}
		}
	}
}

// hasRoom reports whether any one record can be written.
func (g *segment) hasRoom() bool {
	return cap(g.data)-len(g.data) >= maxRecordSize && 4*g.keys < 3*len(g.index) && len(g.text) <= g.textLimit
}

// write appends an empty small record, which takes the place of any other at that place in the index.
func (g *segment) write(place int, hash uint64, key []byte, stamp uint64, room int) record {
	if old := g.index[place]; old != 0 {
		g.recordAt(old)[formByte] = garbageForm
	} else {
		g.keys++
	}
	offset := len(g.data)
	g.index[place] = tagOf(hash) | uint32(offset/8+1)
	g.data = g.data[:offset+recordSize(len(key), room)]
	r := record(g.data[offset:])
	r.setStamp(stamp)
	r[countByte], r[roomByte], r[keyLengthByte], r[formByte] = 0, uint8(room), uint8(len(key)), smallForm
	copy(r[keyStart:], key)
	return r
}

// fill copies entries into an empty record that has room for them.
func (g *segment) fill(r record, from run) {
	r.setCount(len(from.entries))
	for i, own := 0, r.entries(); i < len(own); i++ {
		own[i] = from.entries[i].moved(from.text, &g.text)
	}
}

// heat makes r a hot key with the given entries, which may be its own.
func (g *segment) heat(r record, from run) *hotKey {
	h := new(hotKey)
	for _, e := range from.entries {
		h.insert(e, from.text)
	}
	g.link(r, h)
	return h
}

func (g *segment) link(r record, h *hotKey) {
	r[formByte], r[countByte] = hotForm, 1
	r.entries()[0] = entry{at: int64(len(g.hot))}
	g.hot = append(g.hot, h)
}

func (g *segment) hotKey(r record) *hotKey { return g.hot[r.entries()[0].at] }

// newest returns the time of a key's last entry.
func (g *segment) newest(r record) int64 {
	if r.isHot() {
		return g.hotKey(r).newest()
	}
	return run{entries: r.entries()}.newest()
}

// records yields the live records. The loop may overwrite the one it is given and those before it.
func (g *segment) records() iter.Seq[record] {
	return func(yield func(record) bool) {
		for rest := record(g.data); len(rest) > 0; {
			r := rest
			rest = rest[r.size():]
			if r[formByte] != garbageForm && !yield(r) {
				return
			}
		}
	}
}

// settle drops the entries of r that l does not keep, and reports whether any are left.
func (g *segment) settle(r record, l limits, age bool) bool {
	if r.isHot() {
		h := g.hotKey(r)
		h.settle(l, age)
		return !h.isEmpty()
	}
	left := len(l.sift(r.entries(), age))
	r.setCount(left)
	return left > 0
}

// compact keeps the records that keep accepts. The segment has no index until reindex is called.
func (g *segment) compact(keep func(record) bool) {
	cache.PrefetchAll(g.data) // else each record's size would be waited for
	text := make([]byte, 0, len(g.text))
	var hot []*hotKey
	end := 0
	g.keys = 0
	for r := range g.records() {
		if !keep(r) {
			continue
		}
		entries := r.entries()
		if r.isHot() {
			hot = append(hot, g.hotKey(r))
			entries[0].at, r[roomByte] = int64(len(hot)-1), 1
		} else {
			r[roomByte] = min(r[roomByte], uint8(roomFor(len(entries))))
		}
		for i := 0; len(g.text) > 0 && i < len(entries); i++ {
			entries[i] = entries[i].moved(&g.text, &text)
		}
		end += copy(g.data[end:], r[:r.size()])
		g.keys++
	}
	g.data, g.text, g.hot = g.data[:end], text, hot
}

// reindex sizes the segment so that compacting it costs a constant share of filling it.
func (g *segment) reindex() {
	if need := len(g.data) + len(g.data)/4 + 2*maxRecordSize; cap(g.data) < need || cap(g.data) > need+need/2 {
		g.data = append(slices.Grow([]byte(nil), need+need/4), g.data...)
	}
	if cap(g.text) > 2*len(g.text) {
		g.text = append([]byte(nil), g.text...)
	}
	if slots := 1 << bits.Len(uint(2*g.keys+8)); len(g.index) < slots || len(g.index) > 2*slots {
		g.index = make([]uint32, slots)
	} else {
		clear(g.index)
	}
	g.textLimit = 2*len(g.text) + len(g.data)/4 + minTextLimit
	mask := len(g.index) - 1
	for r := range g.records() {
		hash := maphash.Bytes(keySeed, r.key())
		i := int(hash) & mask
		for g.index[i] != 0 {
			i = (i + 1) & mask
		}
		g.index[i] = tagOf(hash) | uint32((len(g.data)-len(r))/8+1)
	}
}

// halves deals the records of a compacted segment out by the next bit of their hashes.
func (g *segment) halves() [2]*segment {
	var halves [2]*segment
	for i := range halves {
		halves[i] = &segment{data: make([]byte, 0, len(g.data)*3/4), depth: g.depth + 1, sweptAt: g.sweptAt}
	}
	for r := range g.records() {
		half := halves[maphash.Bytes(keySeed, r.key())>>(63-g.depth)&1]
		half.data = append(half.data, r[:r.size()]...)
		half.keys++
		if moved := record(half.data[len(half.data)-r.size():]); r.isHot() {
			half.link(moved, g.hotKey(r))
		} else {
			half.fill(moved, run{r.entries(), &g.text})
		}
	}
	return halves
}

// measure returns what the segment and its hot keys take up.
func (g *segment) measure() Usage {
	size := int(unsafe.Sizeof(*g)) + 4*len(g.index) + cap(g.data) + cap(g.text) + 8*cap(g.hot)
	usage := Usage{Bytes: int64(size), Keys: int64(g.keys)}
	for _, h := range g.hot {
		h.growth()
		usage.add(h.usageOf(h.counted))
	}
	return usage
}
