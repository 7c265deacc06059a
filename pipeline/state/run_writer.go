package state

import (
	"errors"
	"math"
	"sync"

	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

const (
	// sampleEvery is how many keys pay for one that is counted by its series.
	sampleEvery = 17
	// Writes other than a flush end at multiples of writeSize. Linux then caches the file in large pieces, which it finds sooner.
	writeSize = 256 << 10
)

var writeBuffers = sync.Pool{New: func() any { return new([]byte) }}

var errHugeKeys = errors.New("a few keys hold over 4 GiB of state between them: shorten their windows, or raise --memory")

// weightOf is how many keys' room a copy takes in its block. Few large ones then share a half, which is read whole.
func weightOf(size int) int { return min(1+size/256, bloom.BlockKeys) }

// A runWriter is given each key once, in the order of the run. What it has flushed can be read.
type runWriter struct {
	*run
	dir     string
	pending *[]byte // nil once flushed
}

// newRunWriter is told the weight that is to come, if the run covers all hashes.
func newRunWriter(dir string, weight int, span window.Span) (*runWriter, error) {
	file, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	r := &run{file: &sharedFile{File: file}, span: span, blocks: make([]block, weight/bloom.BlockKeys+1), bySeries: map[uint64]int{}}
	r.file.users.Store(1)
	return &runWriter{run: r, dir: dir}, nil
}

// isTooSmallFor reports whether such a weight would make the filters err often.
func (w *runWriter) isTooSmallFor(weight int) bool { return weight > len(w.blocks)*bloom.BlockKeys*3/2 }

func (w *runWriter) add(hash uint64, p packed) error {
	if w.pending == nil {
		w.pending = writeBuffers.Get().(*[]byte)
	}
	start, size := w.size+int64(len(*w.pending)), p.size()
	if err := w.index(hash, window.SeriesOf(p.key()), start, size); err != nil {
		return err
	}
	*w.pending = append(*w.pending, p[:size]...)
	if due := (start + int64(size)) &^ (writeSize - 1); due > w.size {
		return w.write(int(due - w.size))
	}
	return nil
}

func (w *runWriter) index(hash, series uint64, start int64, size int) error {
	half := w.halfOf(hash)
	for ; w.begun <= half/2; w.begun++ {
		w.blocks[w.begun].start = start
	}
	b := &w.blocks[half/2]
	if int64(b.end)+int64(size) > math.MaxUint32 {
		return errHugeKeys
	}
	if b.end += uint32(size); half%2 == 0 {
		b.middle = b.end
	}
	var probe bloom.Probe
	probe.Set(filterHash(hash, series))
	b.filter.Add(&probe)
	if w.keys, w.weight = w.keys+1, w.weight+weightOf(size); w.keys%sampleEvery == 0 {
		w.bySeries[series] += sampleEvery
	}
	return nil
}

// write looks at the free space each time, since other runs are being written too.
func (w *runWriter) write(bytes int) error {
	if err := checkSpace(w.dir, int64(bytes), freeSpace); err != nil {
		return err
	}
	pending := *w.pending
	n, err := w.file.Write(pending[:bytes])
	w.size, *w.pending = w.size+int64(n), append(pending[:0], pending[n:]...)
	w.last.data = w.last.data[:0] // that half may have grown
	return err
}

// flush also gives up the buffer, which the budget does not count.
func (w *runWriter) flush() error {
	if w.pending == nil {
		return nil
	}
	if err := w.write(len(*w.pending)); err != nil {
		return err
	}
	writeBuffers.Put(w.pending)
	w.pending = nil
	return nil
}

// finish is given the error, if any, at which adding stopped.
func (w *runWriter) finish(err error) (*run, error) {
	if err == nil {
		err = w.flush()
	}
	if err != nil {
		w.release()
		return nil, err
	}
	return w.run, nil
}
