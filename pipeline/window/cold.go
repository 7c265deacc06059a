package window

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// A Disk holds the keys that are not in memory. Its methods pass a key's value to use, if they have one.
type Disk interface {
	// TakeBack looks for a key that Evict gave out, and forgets it.
	TakeBack(name []byte, use func(value []byte) error) error
	// Read looks for a key that was loaded as not resident.
	Read(name []byte, use func(value []byte) error) error
}

const (
	minFilterKeys = 1 << 10
	keysPerWord   = 4
)

// coldKeys tells which keys Disk.Read may find, so that a new key costs no read.
// It is a list of Bloom filters, each of which goes when all its keys have expired.
type coldKeys []*filter

type filter struct {
	words  []uint64
	keys   int
	extent Extent
	opened int64 // the horizon when it was made
}

// bitsOf chooses a word, and five bits in it. Not by the hash's first bits: keys come segment by segment.
func (f *filter) bitsOf(hash uint64) (*uint64, uint64) {
	word, _ := bits.Mul64(bits.RotateLeft64(hash, 16), uint64(len(f.words)))
	return &f.words[word], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (c coldKeys) mayHold(hash uint64) bool {
	for _, f := range c {
		if word, mask := f.bitsOf(hash); *word&mask == mask {
			return true
		}
	}
	return false
}

func (c coldKeys) size() (bytes int64) {
	for _, f := range c {
		bytes += 8 * int64(len(f.words))
	}
	return bytes
}

// addCold notes that a key is on disk only.
func (s *Shard) addCold(sr *series, key []byte, e Extent) {
	f := s.openFilter(sr)
	if word, mask := f.bitsOf(maphash.Bytes(keySeed, key)); *word&mask != mask {
		*word |= mask
		f.keys++
	}
	f.extent = f.extent.join(e)
}

// openFilter starts a new filter when the last is full, or so old that it should get to expire.
func (s *Shard) openFilter(sr *series) *filter {
	horizon, keys := sr.horizon(s.clock.Now), minFilterKeys
	if len(sr.cold) > 0 {
		last := sr.cold[len(sr.cold)-1]
		switch {
		case last.keys >= keysPerWord*len(last.words):
			keys += 4 * last.keys
		case max(horizon-last.opened, last.opened-horizon) > sr.Keep:
			keys += last.keys + last.keys/4
		default:
			return last
		}
	}
	f := &filter{words: make([]uint64, keys/keysPerWord), extent: Extent{Newest: never}, opened: horizon}
	sr.cold = append(sr.cold, f)
	s.usage.Bytes += coldKeys{f}.size()
	return f
}

func (s *Shard) forgetCold(sr *series) {
	s.usage.Bytes -= sr.cold.size()
	sr.cold = slices.DeleteFunc(sr.cold, func(f *filter) bool {
		return f.extent.Stamp <= s.tick && sr.outlived(f.extent, s.clock.Now)
	})
	s.usage.Bytes += sr.cold.size()
}

// fetch brings a key back into memory, if it is on disk.
func (s *Shard) fetch(sr *series, k *located, key []byte) (found bool, err error) {
	defer s.shrinkScratch()
	s.name, s.loaded.entries = appendName(s.name[:0], sr.id, key), s.loaded.entries[:0]
	if sr.evicted {
		err = s.disk.TakeBack(s.name, s.decodeValue)
	}
	if err == nil && len(s.loaded.entries) == 0 && sr.cold.mayHold(k.hash) {
		err = s.disk.Read(s.name, s.decodeValue)
	}
	if found = err == nil && len(s.loaded.entries) > 0; found {
		s.install(sr, k, key)
	}
	return found, err
}

// shrinkScratch lets go of the buffers that a very large key was read into.
func (s *Shard) shrinkScratch() {
	if s.loaded.size() > maxSegment {
		s.loaded.run = newRun(0)
	}
}
