// Package bloom is a Bloom filter that answers from one word, and so with one cache miss.
// It takes two bytes a key, and is wrong about one absent key in two hundred.
package bloom

import "math/bits"

const keysPerWord = 4

// A Filter holds hashes. Those that are added in order fill it from its start to its end.
type Filter []uint64

// New returns a Filter with room for some keys.
func New(keys int) Filter { return make(Filter, keys/keysPerWord+1) }

// Room is the number of keys that the Filter was made for.
func (f Filter) Room() int { return keysPerWord * len(f) }

// Size is in bytes.
func (f Filter) Size() int64 { return 8 * int64(len(f)) }

// Add reports whether the hash is certain to be new.
func (f Filter) Add(hash uint64) bool {
	word, mask := f.bitsOf(hash)
	isNew := *word&mask != mask
	*word |= mask
	return isNew
}

// MayHold is false only if the hash was never added.
func (f Filter) MayHold(hash uint64) bool {
	word, mask := f.bitsOf(hash)
	return *word&mask == mask
}

// bitsOf chooses a word by the hash's first bits, and five bits in it by its last.
func (f Filter) bitsOf(hash uint64) (*uint64, uint64) {
	word, _ := bits.Mul64(hash, uint64(len(f)))
	return &f[word], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}
