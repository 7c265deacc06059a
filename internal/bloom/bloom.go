// Package bloom is a Bloom filter that answers with one cache miss.
// It takes two bytes a key, and is wrong about one absent key in five hundred.
package bloom

import "math/bits"

// BlockKeys is how many keys a Block is made for.
const BlockKeys = 16

// A Block has two bits set in each word for each of its hashes.
type Block [4]uint64

// Add reports whether the hash is certain to be new.
func (b *Block) Add(hash uint64) (isNew bool) {
	isNew = !b.MayHold(hash)
	for i := range b {
		b[i] |= mask(hash, i)
	}
	return isNew
}

// MayHold is false only if the hash was never added.
func (b *Block) MayHold(hash uint64) bool {
	return mask(hash, 0)&^b[0]|mask(hash, 1)&^b[1]|mask(hash, 2)&^b[2]|mask(hash, 3)&^b[3] == 0
}

func mask(hash uint64, word int) uint64 {
	mixed := hash * 0xd6e8feb86659fd93 >> (16 + 12*word)
	return 1<<(mixed&63) | 1<<(mixed>>6&63)
}

// Place returns which of some blocks a hash belongs in. A higher hash never has a lower place.
func Place(hash uint64, blocks int) int {
	place, _ := bits.Mul64(hash, uint64(blocks))
	return int(place)
}

// A Filter is a number of Blocks.
type Filter []Block

// New returns a Filter with room for some keys.
func New(keys int) Filter { return make(Filter, keys/BlockKeys+1) }

// Room is the number of keys that the Filter was made for.
func (f Filter) Room() int { return BlockKeys * len(f) }

// Size is in bytes.
func (f Filter) Size() int64 { return 32 * int64(len(f)) }

// Block returns the one that a hash belongs in.
func (f Filter) Block(hash uint64) *Block { return &f[Place(hash, len(f))] }
