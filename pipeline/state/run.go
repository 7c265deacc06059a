package state

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"

	"rulecast/internal/bloom"
	"rulecast/pipeline/window"
)

const (
	// blockSize is about how much is read to find one key.
	blockSize = 512
	// streamSize is about how much is read or written at a time when going through a run.
	streamSize = 64 << 10
)

// A run is a scratch file of copies in the order of hashOf. The file never changes.
type run struct {
	file   *os.File
	users  atomic.Int32
	keys   int
	span   window.Span
	filter bloom.Filter
	blocks []block // and then one that marks the end

	// The same key is mostly asked for in the next series too. Only the lane uses these.
	lastFound uint64
	lastBlock []byte
}

type block struct {
	first uint64 // the hash of its first key
	start int64
}

func (r *run) size() int64 { return r.blocks[len(r.blocks)-1].start }

func (r *run) memory() int64 { return r.filter.Size() + 16*int64(cap(r.blocks)) }

func (r *run) release() {
	if r.users.Add(-1) == 0 {
		_ = r.file.Close() // nothing in it is wanted
	}
}

// readBlocks reuses buffer.
func (r *run) readBlocks(buffer []byte, from, to int) ([]byte, error) {
	size := int(r.blocks[to].start - r.blocks[from].start)
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := r.file.ReadAt(buffer, r.blocks[from].start)
	return buffer, err
}

// find returns a key's value, which is good until the next find, or nil if the run does not have the key.
func (r *run) find(hash uint64, name []byte) ([]byte, error) {
	data, err := r.readAround(hash)
	for err == nil && len(data) > 0 {
		var p pair
		if p, data = readCopy(data); p.key[len(p.key)-1] == name[len(name)-1] && bytes.Equal(p.key, name) {
			return p.value, nil
		}
	}
	return nil, err
}

func (r *run) readAround(hash uint64) ([]byte, error) {
	if hash == r.lastFound && len(r.lastBlock) > 0 {
		return r.lastBlock, nil
	}
	block := r.blockOf(hash)
	if block < 0 {
		return nil, nil
	}
	data, err := r.readBlocks(r.lastBlock, block, block+1)
	if r.lastFound, r.lastBlock = hash, data; err != nil || len(data) > streamSize {
		r.lastBlock = nil
	}
	return data, err
}

// blockOf returns the last block that starts at or before a hash, or -1. Hashes are spread
// evenly, so two estimates come close, at far fewer cache misses than halving takes.
func (r *run) blockOf(hash uint64) int {
	n, i := len(r.blocks)-1, 0
	if n == 0 {
		return -1
	}
	for range 2 {
		distance := (float64(hash>>1) - float64(r.blocks[i].first>>1)) / (1 << 63)
		i = min(max(i+int(distance*float64(n)), 0), n-1)
	}
	for i+1 < n && r.blocks[i+1].first <= hash {
		i++
	}
	for i >= 0 && r.blocks[i].first > hash {
		i--
	}
	return i
}
