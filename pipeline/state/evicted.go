package state

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"rulecast/pipeline/window"
)

// evicted are the keys of one stretch on their way into a run.
type evicted struct {
	window.Stretch
	span   window.Span
	data   []byte // copies
	keys   []hashed
	weight int

	sorted []hashed
	ends   []int32
}

type hashed struct {
	hash  uint64
	start int
}

var evictedPool = sync.Pool{New: func() any { return new(evicted) }}

// takeFrom replaces the keys with those of a shard's next stretch.
func (e *evicted) takeFrom(windows *window.Shard) {
	e.data, e.keys, e.weight = e.data[:0], e.keys[:0], 0
	e.Stretch, e.span = windows.Evict(func(hash uint64, name, value []byte) {
		e.keys = append(e.keys, hashed{hash, len(e.data)})
		e.data = appendCopy(e.data, nil, name, value)
		e.weight += weightOf(len(name) + len(value))
	})
}

func (e *evicted) at(key hashed) packed { return e.data[key.start:] }

// turnWeight is what a whole turn would evict at this stretch's rate.
func (e *evicted) turnWeight() int { return int(float64(e.weight) / e.Share()) }

// inRunOrder sorts by hash and then by name. Dealing the keys out by their place in the stretch leaves little to compare.
func (e *evicted) inRunOrder() []hashed {
	pileBits := bits.Len(uint(len(e.keys) / 2))
	shift := max(bits.Len64(e.Last-e.First)-pileBits, 0)
	e.ends = append(e.ends[:0], make([]int32, 1<<pileBits+1)...)
	for _, key := range e.keys {
		e.ends[(key.hash-e.First)>>shift+1]++
	}
	for i := range len(e.ends) - 1 {
		e.ends[i+1] += e.ends[i] // the start of each pile, until it is dealt
	}
	e.sorted = slices.Grow(e.sorted[:0], len(e.keys))[:len(e.keys)]
	for _, key := range e.keys {
		end := &e.ends[(key.hash-e.First)>>shift]
		e.sorted[*end] = key
		*end++
	}
	var start int32
	for _, end := range e.ends {
		if end > start+1 {
			slices.SortFunc(e.sorted[start:end], e.compare)
		}
		start = end
	}
	return e.sorted
}

func (e *evicted) compare(a, b hashed) int {
	if a.hash != b.hash {
		return cmp.Compare(a.hash, b.hash)
	}
	return bytes.Compare(e.at(a).key(), e.at(b).key())
}
