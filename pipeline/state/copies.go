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

func (c *copies) add(prefix, name, value []byte) {
	size := copyHeader + len(prefix) + len(name) + len(value)
	if n := len(c.slabs); n == 0 || cap(c.slabs[n-1])-len(c.slabs[n-1]) < size {
		c.slabs = append(c.slabs, make([]byte, 0, max(size, slabSize)))
	}
	slab := &c.slabs[len(c.slabs)-1]
	*slab = binary.LittleEndian.AppendUint64(append(*slab, byte(len(prefix)+len(name))), uint64(len(value)))
	*slab = append(append(append(*slab, prefix...), name...), value...)
	c.count++
}

// A spot is where a copy starts.
type spot struct{ slab, offset uint32 }

func (c *copies) key(s spot) []byte {
	data := c.slabs[s.slab][s.offset:]
	return data[copyHeader:][:data[0]]
}

func (c *copies) pair(s spot) pair {
	data, key := c.slabs[s.slab][s.offset:], c.key(s)
	value := data[copyHeader+len(key):][:binary.LittleEndian.Uint64(data[1:])]
	return pair{slices.Clip(key), slices.Clip(value)}
}

// sorted lists the copies in the order of their keys, in which Badger takes them much faster.
func (c *copies) sorted() []spot {
	spots := make([]spot, 0, c.count)
	for i, slab := range c.slabs {
		for offset := 0; offset < len(slab); {
			spots = append(spots, spot{uint32(i), uint32(offset)})
			p := c.pair(spots[len(spots)-1])
			offset += copyHeader + len(p.key) + len(p.value)
		}
	}
	slices.SortFunc(spots, func(a, b spot) int { return bytes.Compare(c.key(a), c.key(b)) })
	return spots
}

func (c *copies) write(d *disk, spots []spot) error {
	var pairs []pair
	for chunk := range slices.Chunk(spots, pairsPerWrite) {
		pairs = pairs[:0]
		for _, s := range chunk {
			pairs = append(pairs, c.pair(s))
		}
		if err := d.write(pairs); err != nil {
			return err
		}
	}
	return nil
}
