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
	weight int // see weightOf
	span   window.Span
	blocks []block
	begun  int // the blocks after these are empty

	// Only the lane uses these, once the run is its own.
	last     place
	bySeries map[uint64]int // about how many keys each has
	outdated int            // about how many keys have come back, or have expired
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
	name  []byte // that was looked for
	rest  packed // has every later series of its key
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

// expire leaves in the span only the series of which some entry is kept, so that the others cost no read.
func (r *run) expire(now *window.Summary) {
	r.span = now.Kept(r.span)
	for series, keys := range r.bySeries {
		if _, kept := r.span[series]; !kept {
			r.outdated = min(r.outdated+keys, r.keys)
			delete(r.bySeries, series)
		}
	}
}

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
	at, key, series := &r.last, window.KeyOf(name), window.SeriesOf(name)
	if block := r.blockOf(hash); block != at.block || len(at.data) == 0 {
		if at.data, err = r.readBlocks(at.data, block, block+1); err != nil {
			return nil, err
		}
		at.block, at.rest = block, at.data
	} else if !bytes.Equal(key, window.KeyOf(at.name)) || series <= window.SeriesOf(at.name) {
		at.rest = at.data
	}
	at.name = append(at.name[:0], name...)
	rest := at.rest
	for ; len(rest) > 0; rest = rest[rest.size():] {
		if own := rest.key(); window.SeriesOf(own) >= series && bytes.Equal(window.KeyOf(own), key) {
			break
		}
	}
	if at.rest = rest; len(rest) == 0 || window.SeriesOf(rest.key()) != series {
		return nil, nil
	}
	r.outdated++
	return rest.value(), nil
}

// filterHash tells a key's series apart.
func filterHash(hash, series uint64) uint64 { return hash ^ series*0x9e3779b97f4a7c15 }
