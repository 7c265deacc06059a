// Package bloom is a Bloom filter that answers with one cache miss.
// It takes two bytes a key, and is wrong about one absent key in five hundred.
package bloom

import (
	"math/bits"

	"rulecast/internal/cache"
)

const keysPerBlock = 16

// A block has two bits set in each word for each of its keys.
type block [4]uint64

// A Filter holds hashes. The first half of a hash chooses its block, so those that are added in
// order fill the Filter from its start to its end.
type Filter []block

// New returns a Filter with room for some keys.
func New(keys int) Filter { return make(Filter, keys/keysPerBlock+1) }

// Room is the number of keys that the Filter was made for.
func (f Filter) Room() int { return keysPerBlock * len(f) }

// Size is in bytes.
func (f Filter) Size() int64 { return 32 * int64(len(f)) }

// Add reports whether the hash is certain to be new.
func (f Filter) Add(hash uint64) (isNew bool) {
	b := &f[f.place(hash)]
	for i := range b {
		isNew = isNew || b[i]&mask(hash, i) != mask(hash, i)
		b[i] |= mask(hash, i)
	}
	return isNew
}

// MayHold is false only if the hash was never added.
func (f Filter) MayHold(hash uint64) bool {
	b := &f[f.place(hash)]
	return mask(hash, 0)&^b[0]|mask(hash, 1)&^b[1]|mask(hash, 2)&^b[2]|mask(hash, 3)&^b[3] == 0
}

// Prefetch speeds up a MayHold that is to come.
func (f Filter) Prefetch(hash uint64) { cache.PrefetchOne(&f[f.place(hash)]) }

func (f Filter) place(hash uint64) uint64 {
	place, _ := bits.Mul64(hash>>32<<32, uint64(len(f)))
	return place
}

func mask(hash uint64, word int) uint64 {
	mixed := hash * 0xd6e8feb86659fd93 >> (16 + 12*word)
	return 1<<(mixed&63) | 1<<(mixed>>6&63)
}
