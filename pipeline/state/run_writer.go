package state

import (
	"slices"

	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

// A runWriter is given each key once, in the order of the run.
type runWriter struct {
	*run
	dir      string
	written  int64
	pending  []byte
	lastHash uint64
}

// newRunWriter is told the most keys that are to come.
func newRunWriter(dir string, keys int, span window.Span) (*runWriter, error) {
	file, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	r := &run{file: file, span: span, filter: bloom.New(keys)}
	r.users.Store(1)
	return &runWriter{run: r, dir: dir, pending: make([]byte, 0, streamSize+blockSize)}, nil
}

// add keeps a key's series in one block. A large value ends its block, so that few other keys pay for reading it.
func (w *runWriter) add(hash uint64, p pair) error {
	offset := w.written + int64(len(w.pending))
	if w.keys == 0 || hash != w.lastHash && offset-w.blocks[len(w.blocks)-1].start+int64(len(p.value)) > blockSize {
		w.blocks = append(w.blocks, block{hash, offset})
	}
	w.pending, w.lastHash = appendCopy(w.pending, nil, p.key, p.value), hash
	w.keys++
	w.filter.Add(filterHash(hash, p.key))
	if len(w.pending) < streamSize {
		return nil
	}
	return w.flush()
}

// flush looks at the free space each time, since other runs are being written too.
func (w *runWriter) flush() error {
	if err := checkSpace(w.dir, int64(len(w.pending)), freeSpace); err != nil {
		return err
	}
	n, err := w.file.Write(w.pending)
	w.written, w.pending = w.written+int64(n), w.pending[:0]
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
	w.blocks = slices.Clone(append(w.blocks, block{start: w.written}))
	return w.run, nil
}
