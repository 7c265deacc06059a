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

	last place // only the lane uses it
}

// A place is where the last find ended. An event asks for its key in one series after another, in the order of the run.
type place struct {
	hash   uint64
	block  []byte // nil: there is no place
	passed []byte // the name of the last copy with that hash before rest
	rest   []byte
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
	at := &r.last
	if at.block == nil || hash != at.hash {
		if err := r.seek(hash); err != nil {
			return nil, err
		}
	} else if bytes.Compare(name, at.passed) <= 0 {
		at.passed, at.rest = nil, at.block
	}
	for len(at.rest) > 0 {
		p, rest := readCopy(at.rest)
		own := hashOf(p.key)
		if own < hash {
			at.rest = rest
			continue
		}
		order := bytes.Compare(p.key, name)
		if own > hash || order > 0 {
			break
		}
		if at.passed, at.rest = p.key, rest; order == 0 {
			return p.value, nil
		}
	}
	return nil, nil
}

// seek goes to the start of the block that would have a hash.
func (r *run) seek(hash uint64) error {
	buffer, block := r.last.block, r.blockOf(hash)
	if r.last = (place{}); block < 0 {
		return nil
	}
	data, err := r.readBlocks(buffer, block, block+1)
	if err == nil {
		r.last = place{hash: hash, block: data, rest: data}
	}
	return err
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
