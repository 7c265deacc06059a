package state

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

const (
	// blockSize is about how much is read to find one key.
	blockSize = 1 << 10
	// streamSize is about how much is read or written at a time when going through a run.
	streamSize = 64 << 10
)

// A run is a scratch file of copies in the order of their names' hashes. It never changes.
type run struct {
	file   *os.File
	users  atomic.Int32
	keys   int
	span   window.Span
	filter bloom.Filter
	firsts []uint64 // the hash of each block's first key
	starts []int64  // the offset of each block, and then of the end
}

func (r *run) size() int64 { return r.starts[len(r.firsts)] }

func (r *run) memory() int64 { return r.filter.Size() + 8*int64(cap(r.firsts)+cap(r.starts)) }

func (r *run) release() {
	if r.users.Add(-1) == 0 {
		_ = r.file.Close() // nothing in it is wanted
	}
}

// readBlocks reuses buffer.
func (r *run) readBlocks(buffer []byte, from, to int) ([]byte, error) {
	size := int(r.starts[to] - r.starts[from])
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := r.file.ReadAt(buffer, r.starts[from])
	return buffer, err
}

// find returns a key's value, which may lie in buffer, or nil if the run does not have the key.
func (r *run) find(hash uint64, name, buffer []byte) ([]byte, error) {
	block, isFirst := slices.BinarySearch(r.firsts, hash)
	if !isFirst {
		block--
	}
	if block < 0 {
		return nil, nil
	}
	data, err := r.readBlocks(buffer, block, block+1)
	for err == nil && len(data) > 0 {
		var p pair
		if p, data = readCopy(data); bytes.Equal(p.key, name) {
			return p.value, nil
		}
	}
	return nil, err
}

// A runWriter is given each key once, in the order of the run.
type runWriter struct {
	*run
	written  int64
	pending  []byte
	lastHash uint64
}

// newRunWriter is told the most keys and bytes that are to come.
func newRunWriter(dir string, keys int, bytes int64) (*runWriter, error) {
	if err := checkSpace(dir, bytes/2, freeSpace); err != nil { // which makes sure of twice as much
		return nil, err
	}
	file, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	r := &run{file: file, span: window.Span{}, filter: bloom.New(keys)}
	r.users.Store(1)
	return &runWriter{run: r, pending: make([]byte, 0, streamSize+blockSize)}, nil
}

// add gives a large value a block of its own, so that no other key pays for reading it.
func (w *runWriter) add(hash uint64, p pair) error {
	offset := w.written + int64(len(w.pending))
	if w.keys == 0 || hash != w.lastHash && offset-w.starts[len(w.starts)-1]+int64(len(p.value)) > blockSize {
		w.firsts, w.starts = append(w.firsts, hash), append(w.starts, offset)
	}
	w.pending, w.lastHash = appendCopy(w.pending, nil, p.key, p.value), hash
	w.keys++
	w.filter.Add(hash)
	if err := w.span.Cover(p.key, p.value); err != nil || len(w.pending) < streamSize {
		return err
	}
	return w.flush()
}

func (w *runWriter) flush() error {
	n, err := w.file.Write(w.pending)
	w.written, w.pending = w.written+int64(n), w.pending[:0]
	return err
}

// finish is given the error, if any, at which adding stopped.
func (w *runWriter) finish(err error) (*run, error) {
	if err = errors.Join(err, w.flush()); err != nil {
		w.release()
		return nil, err
	}
	w.firsts, w.starts = slices.Clone(w.firsts), slices.Clone(append(w.starts, w.written))
	return w.run, nil
}
