package state

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

const (
	slabSize = 64 << 10
	// A copy starts with the length of its key, in a byte, and that of its value.
	maxCopyHeader = 1 + binary.MaxVarintLen64
	// pairsPerWrite bounds the memory that Badger's form of the keys takes up.
	pairsPerWrite = 1 << 14
)

// copies are keys and values packed into slabs, which takes little more memory than their bytes.
type copies struct {
	slabs [][]byte
	count int
}

func appendCopy(dst, prefix, name, value []byte) []byte {
	dst = binary.AppendUvarint(append(dst, byte(len(prefix)+len(name))), uint64(len(value)))
	return append(append(append(dst, prefix...), name...), value...)
}

// readCopy reads the copy that starts data.
func readCopy(data []byte) (p pair, rest []byte) {
	length, n := binary.Uvarint(data[1:])
	keyEnd := 1 + n + int(data[0])
	end := keyEnd + int(length)
	return pair{data[1+n : keyEnd : keyEnd], data[keyEnd:end:end]}, data[end:]
}

func (c *copies) add(prefix, name, value []byte) {
	size := maxCopyHeader + len(prefix) + len(name) + len(value)
	if n := len(c.slabs); n == 0 || cap(c.slabs[n-1])-len(c.slabs[n-1]) < size {
		c.slabs = append(c.slabs, make([]byte, 0, max(size, slabSize)))
	}
	slab := &c.slabs[len(c.slabs)-1]
	*slab = appendCopy(*slab, prefix, name, value)
	c.count++
}

// A spot is where a copy starts.
type spot struct{ slab, offset uint32 }

func (c *copies) at(s spot) pair {
	p, _ := readCopy(c.slabs[s.slab][s.offset:])
	return p
}

func (c *copies) all() iter.Seq2[spot, pair] {
	return func(yield func(spot, pair) bool) {
		for i, slab := range c.slabs {
			for rest := slab; len(rest) > 0; {
				at := spot{uint32(i), uint32(len(slab) - len(rest))}
				var p pair
				if p, rest = readCopy(rest); !yield(at, p) {
					return
				}
			}
		}
	}
}

// sorted lists the copies in the order of their keys, in which Badger takes them much faster.
func (c *copies) sorted() []spot {
	spots := make([]spot, 0, c.count)
	for at := range c.all() {
		spots = append(spots, at)
	}
	slices.SortFunc(spots, func(a, b spot) int { return bytes.Compare(c.at(a).key, c.at(b).key) })
	return spots
}

func (c *copies) write(d *disk, spots []spot) error {
	var pairs []pair
	for chunk := range slices.Chunk(spots, pairsPerWrite) {
		pairs = pairs[:0]
		for _, s := range chunk {
			pairs = append(pairs, c.at(s))
		}
		if err := d.write(pairs); err != nil {
			return err
		}
	}
	return nil
}
