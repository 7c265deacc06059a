package state

import (
	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

// sampleEvery is how many keys pay for one that is counted by its series.
const sampleEvery = 17

// weightOf is how many keys' room a copy takes in its block. Few large ones then share a block, which is read whole.
func weightOf(size int) int { return min(1+size/256, bloom.BlockKeys) }

// A runWriter is given each key once, in the order of the run. What it has flushed can be read.
type runWriter struct {
	*run
	dir     string
	pending []byte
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
	block := w.blockOf(hash)
	for ; w.begun <= block; w.begun++ {
		w.blocks[w.begun].start = w.size + int64(len(w.pending))
	}
	series, size := window.SeriesOf(p.key()), p.size()
	w.blocks[block].filter.Add(filterHash(hash, series))
	w.pending = append(w.pending, p[:size]...)
	if w.keys, w.weight = w.keys+1, w.weight+weightOf(size); w.keys%sampleEvery == 0 {
		w.bySeries[series] += sampleEvery
	}
	if len(w.pending) < streamSize {
		return nil
	}
	return w.flush()
}

// flush looks at the free space each time, since other runs are being written too.
func (w *runWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	if err := checkSpace(w.dir, int64(len(w.pending)), freeSpace); err != nil {
		return err
	}
	n, err := w.file.Write(w.pending)
	w.size, w.pending = w.size+int64(n), w.pending[:0]
	w.last.data = w.last.data[:0] // that block may have grown
	return err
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
