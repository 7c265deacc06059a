package state

import (
	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

// maxBlockSize gives large values more blocks than their filters need, so that few are read to find one.
const maxBlockSize = 2 << 10

// A load is how much a run is to hold, if it covers all hashes.
type load struct{ keys, bytes int64 }

// A runWriter is given each key once, in the order of the run. What it has flushed can be read.
type runWriter struct {
	*run
	dir     string
	pending []byte
}

func newRunWriter(dir string, room load, span window.Span) (*runWriter, error) {
	file, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	blocks := max(room.keys/bloom.BlockKeys, min(room.bytes/maxBlockSize, room.keys)) + 1
	r := &run{file: &sharedFile{File: file}, span: span, blocks: make([]block, blocks)}
	r.file.users.Store(1)
	return &runWriter{run: r, dir: dir}, nil
}

// isTooSmallFor reports whether so dense a load would make the filter err often.
func (w *runWriter) isTooSmallFor(l load) bool {
	return l.keys > int64(len(w.blocks))*bloom.BlockKeys*3/2
}

func (w *runWriter) add(hash uint64, p packed) error {
	block := w.blockOf(hash)
	for ; w.begun <= block; w.begun++ {
		w.blocks[w.begun].start = w.size + int64(len(w.pending))
	}
	w.blocks[block].filter.Add(filterHash(hash, window.SeriesOf(p.key())))
	w.pending = append(w.pending, p[:p.size()]...)
	w.keys++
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
