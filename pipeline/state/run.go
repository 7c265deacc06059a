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

// streamSize is about how much is read at a time when going through a run.
const streamSize = 64 << 10

// A run is a scratch file of copies, in the order of their keys' hashes and then of their names.
// It is only ever appended to, so once it is flushed, a copy of the struct is a snapshot that cursors can go through.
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

// A block has an equal share of the hashes, so it is found without a search. It fills one cache line,
// and tells all that it takes to read the half in which a key would be.
type block struct {
	filter      bloom.Block
	start       int64
	middle, end uint32 // from the start
}

// A place is where the last find ended. An event asks for its key in one series after another, in the order of the run.
type place struct {
	half int
	data []byte // of that half; empty if none was read
	name []byte // that was looked for
	rest packed // has every later series of its key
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

// halfOf numbers the halves of all blocks.
func (r *run) halfOf(hash uint64) int     { return bloom.Place(hash, 2*len(r.blocks)) }
func (r *run) blockOf(hash uint64) *block { return &r.blocks[r.halfOf(hash)/2] }

func (r *run) expect(hash uint64) { cache.PrefetchOne(r.blockOf(hash)) }

func (r *run) startOf(block int) int64 {
	if block < r.begun {
		return r.blocks[block].start
	}
	return r.size
}

// read reuses buffer.
func (r *run) read(buffer []byte, from, to int64) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(to-from))[:to-from]
	if _, err := r.file.ReadAt(buffer, from); err != nil {
		return nil, err
	}
	return buffer, nil
}

func (r *run) readHalf(buffer []byte, half int) ([]byte, error) {
	b := &r.blocks[half/2]
	if half%2 == 0 {
		return r.read(buffer, b.start, b.start+int64(b.middle))
	}
	return r.read(buffer, b.start+int64(b.middle), b.start+int64(b.end))
}

// find returns a key's value, which is good until the next find, or nil if the run does not have the key.
func (r *run) find(hash uint64, name []byte) (_ []byte, err error) {
	at, key, series := &r.last, window.KeyOf(name), window.SeriesOf(name)
	if half := r.halfOf(hash); half != at.half || len(at.data) == 0 {
		if at.data, err = r.readHalf(at.data, half); err != nil {
			return nil, err
		}
		at.half, at.rest = half, at.data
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
