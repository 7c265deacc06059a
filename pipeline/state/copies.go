package state

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	slabSize = 64 << 10
	// copyHeader is the length of a key, in a byte, and that of its value.
	copyHeader = 1 + 8
	// pairsPerWrite bounds the memory that Badger's form of the keys takes up.
	pairsPerWrite = 1 << 14
)

// copies are keys and values packed into slabs, which takes little more memory than their bytes.
type copies struct {
	slabs [][]byte
	count int
}

func appendCopy(dst, prefix, name, value []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(len(prefix)+len(name))), uint64(len(value)))
	return append(append(append(dst, prefix...), name...), value...)
}

// copySize reads the header of the copy that starts data.
func copySize(data []byte) int {
	return copyHeader + int(data[0]) + int(binary.LittleEndian.Uint64(data[1:]))
}

func copyKey(data []byte) []byte { return slices.Clip(data[copyHeader:][:data[0]]) }

func readCopy(data []byte) pair {
	return pair{copyKey(data), slices.Clip(data[copyHeader+int(data[0]) : copySize(data)])}
}

func (c *copies) add(prefix, name, value []byte) {
	size := copyHeader + len(prefix) + len(name) + len(value)
	if n := len(c.slabs); n == 0 || cap(c.slabs[n-1])-len(c.slabs[n-1]) < size {
		c.slabs = append(c.slabs, make([]byte, 0, max(size, slabSize)))
	}
	slab := &c.slabs[len(c.slabs)-1]
	*slab = appendCopy(*slab, prefix, name, value)
	c.count++
}

// A spot is where a copy starts.
type spot struct{ slab, offset uint32 }

func (c *copies) at(s spot) []byte { return c.slabs[s.slab][s.offset:] }

// sorted lists the copies in the order of their keys, in which Badger takes them much faster.
func (c *copies) sorted() []spot {
	spots := make([]spot, 0, c.count)
	for i, slab := range c.slabs {
		for offset := 0; offset < len(slab); offset += copySize(slab[offset:]) {
			spots = append(spots, spot{uint32(i), uint32(offset)})
		}
	}
	slices.SortFunc(spots, func(a, b spot) int { return bytes.Compare(copyKey(c.at(a)), copyKey(c.at(b))) })
	return spots
}

func (c *copies) write(d *disk, spots []spot) error {
	var pairs []pair
	for chunk := range slices.Chunk(spots, pairsPerWrite) {
		pairs = pairs[:0]
		for _, s := range chunk {
			pairs = append(pairs, readCopy(c.at(s)))
		}
		if err := d.write(pairs); err != nil {
			return err
		}
	}
	return nil
}
