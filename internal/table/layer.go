package table

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"runtime"
	"unsafe"

	"rulecast/internal/cache"
)

// A record is stored as the key's length, the value's length plus one (0 for a deletion), the key and the value.
// Key and value alias their layer.
type record struct {
	key   string
	value []byte // nil: the key is deleted
	at    int    // offset in the layer
}

func appendRecord(dst []byte, key string, value []byte) []byte {
	size := 0
	if value != nil {
		size = len(value) + 1
	}
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(size))
	return append(append(dst, key...), value...)
}

// A slot holds its record's offset plus one, above some bits of the hash that spare most reads of a wrong record.
const (
	slotSize = 8
	tagBits  = 24
	tagMask  = 1<<tagBits - 1
)

// A layer is a run of records and an open-addressed index of them.
// The index is cut into equal regions, which can be built one at a time.
type layer struct {
	records     []byte
	slots       []byte
	regions     int
	regionSlots int
	repeats     bool // some key has several records, of which the index holds the last
}

func (l *layer) size() int { return len(l.records) + len(l.slots) }

func (l *layer) recordAt(at int) (r record, next int) {
	keySize, n := binary.Uvarint(l.records[at:])
	valueSize, m := binary.Uvarint(l.records[at+n:])
	next = at + n + m + int(keySize)
	key := l.records[at+n+m : next]
	r = record{key: unsafe.String(unsafe.SliceData(key), len(key)), at: at} //nolint:gosec // A layer never changes.
	if valueSize > 0 {
		end := next + int(valueSize) - 1
		r.value, next = l.records[next:end:end], end
	}
	return r, next
}

// all yields every record in the order written.
func (l *layer) all() iter.Seq[record] {
	return func(yield func(record) bool) {
		defer runtime.KeepAlive(l)
		for at := 0; at < len(l.records); {
			r, next := l.recordAt(at)
			if !yield(r) {
				return
			}
			at = next
		}
	}
}

// home says where the search for a hash starts.
func (l *layer) home(hash uint64) (region, slot int) {
	high, low := bits.Mul64(hash, uint64(l.regions))
	within, _ := bits.Mul64(low, uint64(l.regionSlots))
	return int(high), int(within)
}

func (l *layer) after(slot int) int {
	if slot+1 == l.regionSlots {
		return 0
	}
	return slot + 1
}

// prefetch fetches the first slot of each hash, and then the record that it names.
func (l *layer) prefetch(hashes []uint64) {
	first := func(hash uint64) []byte {
		region, slot := l.home(hash)
		return l.slots[(region*l.regionSlots+slot)*slotSize:]
	}
	for _, hash := range hashes {
		cache.PrefetchStart(first(hash), 1)
	}
	for _, hash := range hashes {
		if entry := binary.NativeEndian.Uint64(first(hash)); entry != 0 {
			cache.PrefetchStart(l.records[entry>>tagBits-1:], 2)
		}
	}
}

// probe yields the indexed records that may have the hash.
func (l *layer) probe(hash uint64) iter.Seq[record] {
	return func(yield func(record) bool) {
		region, slot := l.home(hash)
		slots := l.slots[region*l.regionSlots*slotSize:]
		for ; ; slot = l.after(slot) {
			entry := binary.NativeEndian.Uint64(slots[slot*slotSize:])
			if entry == 0 {
				return
			}
			if entry&tagMask != hash&tagMask {
				continue
			}
			if r, _ := l.recordAt(int(entry>>tagBits) - 1); !yield(r) {
				return
			}
		}
	}
}

func (l *layer) find(hash uint64, key string) (record, bool) {
	for r := range l.probe(hash) {
		if r.key == key {
			return r, true
		}
	}
	return record{}, false
}

// layers are ordered newest first.
type layers []*layer

// find returns the value of the key's newest record, and whether there is one, be it a deletion.
func (ls layers) find(hash uint64, key string) (value []byte, recorded bool) {
	for _, l := range ls {
		if r, ok := l.find(hash, key); ok {
			return r.value, true
		}
	}
	return nil, false
}

// newest yields each key's newest record, deletions included.
func (ls layers) newest(options *Options) iter.Seq[record] {
	return func(yield func(record) bool) {
		defer runtime.KeepAlive(ls)
		for depth, l := range ls {
			for r := range l.all() {
				if (depth > 0 || l.repeats) && ls.superseded(depth, options.hash(r.key), r) {
					continue
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (ls layers) superseded(depth int, hash uint64, r record) bool {
	if _, shadowed := ls[:depth].find(hash, r.key); shadowed || !ls[depth].repeats {
		return shadowed
	}
	last, _ := ls[depth].find(hash, r.key)
	return last.at != r.at
}
