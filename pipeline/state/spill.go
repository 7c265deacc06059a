package state

import (
	"slices"

	"rulecast/internal/bloom"
	"rulecast/pipeline/window"
)

// A spill holds a lane's evicted keys in scratch files, at about three bytes of memory each. A key comes
// back from it several times faster than from Badger, and may go there before it is committed.
// The files end with the process; Badger gets their keys with every flush.
//
// Each turn of evictions through the hashes writes a run. A key that comes back leaves its copy behind,
// until a merge meets a newer one.
type spill struct {
	dir   string
	runs  []*run     // oldest first
	open  *runWriter // of the last run, while that may get more keys
	merge *merge     // nil unless one is under way
}

// A footprint is what a spill takes up.
type footprint struct{ keys, memory, disk int64 }

func (s *spill) footprint() (f footprint) {
	for _, r := range s.runs {
		f = footprint{f.keys + int64(r.keys), f.memory + r.memory(), f.disk + r.size}
	}
	return f
}

func (s *spill) expect(keyHash uint64) {
	for _, r := range s.runs {
		r.expect(keyHash)
	}
}

// read passes a key's value to use, if it is there.
func (s *spill) read(hash uint64, name []byte, use func(value []byte) error) error {
	series := window.SeriesOf(name)
	var probe bloom.Probe
	probe.Set(filterHash(hash, series))
	for _, r := range slices.Backward(s.runs) {
		if !r.blockOf(hash).filter.MayHold(&probe) {
			continue
		}
		if _, kept := r.span[series]; !kept {
			continue
		}
		if value, err := r.find(hash, name); err != nil {
			return err
		} else if value != nil {
			return use(value)
		}
	}
	return nil
}

// shrink lets go of the buffers that very large keys were read into.
func (s *spill) shrink() {
	for _, r := range s.runs {
		if cap(r.last.data) > streamSize {
			r.last = place{}
		}
	}
}

// add appends the keys of the next stretch. They cannot be read until flush is called.
func (s *spill) add(e *evicted) error {
	turn := e.turnWeight()
	if s.open != nil && (e.First == 0 || s.open.isTooSmallFor(turn)) {
		if err := s.flush(); err != nil {
			return err
		}
		s.open = nil
	}
	if len(e.keys) == 0 {
		return nil
	}
	if s.open == nil {
		w, err := newRunWriter(s.dir, turn, nil)
		if err != nil {
			return err
		}
		s.open, s.runs = w, append(s.runs, w.run)
	}
	s.open.span = s.open.span.Join(e.span)
	for _, key := range e.inRunOrder() {
		if err := s.open.add(key.hash, e.at(key)); err != nil {
			return err
		}
	}
	return nil
}

func (s *spill) flush() error {
	if s.open == nil {
		return nil
	}
	return s.open.flush()
}

// since returns a spill of the runs that have keys stamped after a tick. They last until it is closed too.
func (s *spill) since(tick uint64) *spill {
	shared := &spill{}
	for _, r := range s.runs {
		if r.span.Stamp() > tick {
			shared.runs = append(shared.runs, r.share())
		}
	}
	return shared
}

func (s *spill) close() {
	if s.merge != nil {
		s.merge.cancel()
		_ = s.endMerge() // its run is not wanted
	}
	for _, r := range s.runs {
		r.release()
	}
	s.runs, s.open = nil, nil
}
