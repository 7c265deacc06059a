package index

import (
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
)

// A keyTable finds the postings of a key at two cache misses, where a map of slices takes four.
// It knows keys only by their hashes: a clash would add a candidate, which changes no result.
type keyTable[T comparable] struct {
	sketch   uint64    // of all keys
	slots    []keySlot // linear probing
	postings []posting[T]

	added []keyed[T] // until it is sealed
}

// A keySlot is free if it has no postings.
type keySlot struct {
	hash     uint64
	from, to int32
}

type keyed[T comparable] struct {
	hash uint64
	posting[T]
}

// sketchOf picks one of 64 bits. Among few keys, that rules out most texts at a fraction of the cost of a hash.
func sketchOf(key string) uint64 {
	if key == "" {
		return 1
	}
	return 1 << ((uint(len(key)) + 3*uint(key[0]) + 11*uint(key[len(key)-1])) % 64)
}

func (t *keyTable[T]) add(key string, p posting[T]) {
	t.added = append(t.added, keyed[T]{maphash.String(seed, key), p})
	t.sketch |= sketchOf(key)
}

// seal must follow the last add.
func (t *keyTable[T]) seal() {
	order := func(a, b keyed[T]) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.number, b.number)) }
	slices.SortFunc(t.added, order)
	added := slices.Compact(t.added)
	keys := 0
	for i := range added {
		if i == 0 || added[i].hash != added[i-1].hash {
			keys++
		}
	}
	t.slots, t.postings, t.added = make([]keySlot, 1<<bits.Len(uint(keys+keys/2))), make([]posting[T], len(added)), nil
	for i, k := range added {
		slot := t.slotOf(k.hash)
		if slot.to == 0 {
			slot.hash, slot.from = k.hash, int32(i)
		}
		t.postings[i], slot.to = k.posting, int32(i+1)
	}
}

func (t *keyTable[T]) slotOf(hash uint64) *keySlot {
	for i := hash; ; i++ {
		if slot := &t.slots[i&uint64(len(t.slots)-1)]; slot.hash == hash || slot.to == 0 {
			return slot
		}
	}
}

func (t *keyTable[T]) search(s *search[T], key string) {
	if t.sketch&sketchOf(key) != 0 {
		slot := t.slotOf(maphash.String(seed, key))
		s.take(t.postings[slot.from:slot.to])
	}
}
