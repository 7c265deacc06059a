package state

import (
	"bytes"
	"encoding/binary"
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

// A packed is a copy, and whatever follows it.
type packed []byte

// bounds returns where the key starts, where the value does, and where the copy ends.
func (p packed) bounds() (key, value, end int) {
	length, n := uint64(p[1]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(p[1:])
	}
	value = 1 + n + int(p[0])
	return 1 + n, value, value + int(length)
}

func (p packed) size() int {
	_, _, end := p.bounds()
	return end
}

func (p packed) key() []byte {
	key, value, _ := p.bounds()
	return p[key:value:value]
}

func (p packed) value() []byte {
	_, value, end := p.bounds()
	return p[value:end:end]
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

func (c *copies) at(s spot) packed { return c.slabs[s.slab][s.offset:] }

// sorted lists the copies in the order of their keys, in which Badger takes them much faster.
func (c *copies) sorted() []spot {
	spots := make([]spot, 0, c.count)
	for i, slab := range c.slabs {
		for at := 0; at < len(slab); at += packed(slab[at:]).size() {
			spots = append(spots, spot{uint32(i), uint32(at)})
		}
	}
	slices.SortFunc(spots, func(a, b spot) int { return bytes.Compare(c.at(a).key(), c.at(b).key()) })
	return spots
}

func (c *copies) write(d *disk, spots []spot) error {
	var pairs []pair
	for chunk := range slices.Chunk(spots, pairsPerWrite) {
		pairs = pairs[:0]
		for _, s := range chunk {
			pairs = append(pairs, pair{c.at(s).key(), c.at(s).value()})
		}
		if err := d.write(pairs); err != nil {
			return err
		}
	}
	return nil
}
