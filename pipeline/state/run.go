package state

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"rulecast/internal/bloom"
	"rulecast/internal/cache"
	"rulecast/pipeline/window"
)

// streamSize is about how much is read or written at a time when going through a run.
const streamSize = 64 << 10

// A run is a scratch file of copies, in the order of their keys' hashes and then of their names.
// It is only ever appended to, so a copy of the struct is a snapshot.
type run struct {
	file   *sharedFile
	size   int64
	keys   int
	span   window.Span
	blocks []block
	begun  int // the blocks after these are empty

	last place // only the lane uses it
}

// A block has an equal share of the hashes, so it is found without a search. It is what is read to find one key.
type block struct {
	filter bloom.Block
	start  int64
}

// A place is where the last find ended. An event asks for its key in one series after another, in the order of the run.
type place struct {
	block int
	data  []byte // the block; empty if none was read
	next  int
}

type sharedFile struct {
	*os.File
	users atomic.Int32
}

func (r *run) share() *run {
	r.file.users.Add(1)
	shared := *r
	shared.last = place{}
	return &shared
}

func (r *run) release() {
	if r.file.users.Add(-1) == 0 {
		_ = r.file.Close() // nothing in it is wanted
	}
}

func (r *run) memory() int64 { return int64(len(r.blocks)) * int64(unsafe.Sizeof(block{})) }

func (r *run) blockOf(hash uint64) int { return bloom.Place(hash, len(r.blocks)) }

func (r *run) expect(hash uint64) { cache.PrefetchOne(&r.blocks[r.blockOf(hash)]) }

func (r *run) mayHold(hash, series uint64) bool {
	if !r.blocks[r.blockOf(hash)].filter.MayHold(filterHash(hash, series)) {
		return false
	}
	_, kept := r.span[series]
	return kept
}

func (r *run) startOf(block int) int64 {
	if block < r.begun {
		return r.blocks[block].start
	}
	return r.size
}

// readBlocks reuses buffer.
func (r *run) readBlocks(buffer []byte, from, to int) ([]byte, error) {
	size := int(r.startOf(to) - r.startOf(from))
	buffer = slices.Grow(buffer[:0], size)[:size]
	if _, err := r.file.ReadAt(buffer, r.startOf(from)); err != nil {
		return nil, err
	}
	return buffer, nil
}

// find returns a key's value, which is good until the next find, or nil if the run does not have the key.
func (r *run) find(hash uint64, name []byte) (_ []byte, err error) {
	at := &r.last
	if block := r.blockOf(hash); block != at.block || len(at.data) == 0 {
		at.block, at.next = block, 0
		if at.data, err = r.readBlocks(at.data, block, block+1); err != nil {
			return nil, err
		}
	}
	for left := len(at.data); left > 0; {
		if at.next == len(at.data) {
			at.next = 0
		}
		p := packed(at.data[at.next:])
		key, value, end := p.bounds()
		if at.next, left = at.next+end, left-end; bytes.Equal(p[key:value], name) {
			return p[value:end], nil
		}
	}
	return nil, nil
}

// filterHash tells a key's series apart.
func filterHash(hash, series uint64) uint64 { return hash ^ series*0x9e3779b97f4a7c15 }
