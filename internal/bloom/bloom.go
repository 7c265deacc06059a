// Package bloom is a Bloom filter that answers from one small block.
// It takes two bytes a key, and is wrong about one absent key in seven hundred.
package bloom

import (
	"math/bits"
	"unsafe"
)

// BlockKeys is how many keys a Block is made for.
const BlockKeys = 24

// A Block has two bits set in each word for each of its hashes. It leaves its user a quarter of a cache line.
type Block [6]uint64

// A Probe is the bits of one hash. They are the same in every Block, so one Probe can ask many.
type Probe Block

// Set makes p the Probe of a hash.
func (p *Probe) Set(hash uint64) {
	a, b := hash*0xd6e8feb86659fd93, bits.RotateLeft64(hash, 32)*0xbf58476d1ce4e5b9
	p[0], p[1], p[2] = twoBits(a>>28), twoBits(a>>40), twoBits(a>>52)
	p[3], p[4], p[5] = twoBits(b>>28), twoBits(b>>40), twoBits(b>>52)
}

func twoBits(places uint64) uint64 { return 1<<(places&63) | 1<<(places>>6&63) }

// Add adds the hash of a Probe.
func (b *Block) Add(p *Probe) {
	for i := range b {
		b[i] |= p[i]
	}
}

// MayHold is false only if the hash was never added.
func (b *Block) MayHold(p *Probe) bool {
	return p[0]&^b[0]|p[1]&^b[1]|p[2]&^b[2]|p[3]&^b[3]|p[4]&^b[4]|p[5]&^b[5] == 0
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
func (f Filter) Size() int64 { return int64(len(f)) * int64(unsafe.Sizeof(Block{})) }

// Block returns the one that a hash belongs in.
func (f Filter) Block(hash uint64) *Block { return &f[Place(hash, len(f))] }
