package state

import (
	"errors"
	"slices"

	"rulecast/internal/bloom"
	"rulecast/internal/scratch"
	"rulecast/pipeline/window"
)

// A runWriter is given each key once, in the order of the run.
type runWriter struct {
	*run
	written  int64
	pending  []byte
	lastHash uint64
}

// newRunWriter is told the most keys and bytes that are to come.
func newRunWriter(dir string, keys int, bytes int64, span window.Span) (*runWriter, error) {
	if err := checkSpace(dir, bytes/2, freeSpace); err != nil { // which makes sure of twice as much
		return nil, err
	}
	file, err := scratch.Create(dir)
	if err != nil {
		return nil, err
	}
	r := &run{file: file, span: span, filter: bloom.New(keys)}
	r.users.Store(1)
	return &runWriter{run: r, pending: make([]byte, 0, streamSize+blockSize)}, nil
}

// add gives a large value a block of its own, so that no other key pays for reading it.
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
	w.blocks = slices.Clone(append(w.blocks, block{start: w.written}))
	return w.run, nil
}
