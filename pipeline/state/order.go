package state

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"rulecast/pipeline/window"
)

// hashOf gives the order of a run. It leaves out the series, so that an event finds its key's windows in one block.
func hashOf(name []byte) uint64 {
	return spread(window.KeyHashOf(name))
}

// spread fills the first bits anew: keys are evicted segment by segment, and so share those of their own hashes.
func spread(hash uint64) uint64 { return hash * 0x9e3779b97f4a7c15 }

// filterHash tells a key's series apart by the bits that they set in one block of a filter.
func filterHash(hash uint64, name []byte) uint64 { return hash ^ spread(window.SeriesOf(name))>>32 }

type hashed struct {
	hash uint64
	spot
}

// inRunOrder sorts by hash and then by name. Dealing the keys out by their first bits leaves little to compare.
func (c *copies) inRunOrder() []hashed {
	shift := 64 - bits.Len(uint(c.count/4))
	unsorted, ends := make([]hashed, 0, c.count), make([]int32, 1<<(64-shift)+1)
	for at, p := range c.all() {
		hash := hashOf(p.key)
		unsorted = append(unsorted, hashed{hash, at})
		ends[hash>>shift+1]++
	}
	for i := range len(ends) - 1 {
		ends[i+1] += ends[i] // the start of each pile, until it is dealt
	}
	sorted := make([]hashed, c.count)
	for _, key := range unsorted {
		sorted[ends[key.hash>>shift]] = key
		ends[key.hash>>shift]++
	}
	var start int32
	for _, end := range ends {
		slices.SortFunc(sorted[start:end], func(a, b hashed) int {
			if a.hash != b.hash {
				return cmp.Compare(a.hash, b.hash)
			}
			return bytes.Compare(c.at(a.spot).key, c.at(b.spot).key)
		})
		start = end
	}
	return sorted
}
