package state

import (
	"slices"

	"rulecast/internal/cache"
	"rulecast/pipeline/window"
)

// A spill holds a lane's evicted keys in scratch files, at three or four bytes of memory each. A key comes
// back from it several times faster than from Badger, and may go there before it is committed.
// The files end with the process; Badger gets their keys with every flush.
//
// Each eviction writes a run. A key that comes back leaves its copy behind, until a merge meets a newer one.
type spill struct {
	dir   string
	runs  []*run // oldest first
	merge *merge // nil unless one is under way
}

// A footprint is what a spill takes up.
type footprint struct{ keys, memory, disk int64 }

func (s *spill) footprint() (f footprint) {
	for _, r := range s.runs {
		f = footprint{f.keys + int64(r.keys), f.memory + r.memory(), f.disk + r.size()}
	}
	return f
}

func (s *spill) expect(keyHash uint64) {
	for _, r := range s.runs {
		r.filter.Prefetch(spread(keyHash))
	}
}

// read passes a key's value to use, if it is there.
func (s *spill) read(name []byte, use func(value []byte) error) error {
	hash := hashOf(name)
	wanted := filterHash(hash, name)
	for _, r := range slices.Backward(s.runs) {
		if !r.filter.MayHold(wanted) {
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
		if cap(r.last.block) > streamSize {
			r.last = place{}
		}
	}
}

// add writes some keys as a run.
func (s *spill) add(keys *copies, span window.Span) error {
	order := keys.inRunOrder()
	w, err := newRunWriter(s.dir, keys.count, span)
	if err != nil {
		return err
	}
	for i := 0; i < len(order) && err == nil; i++ {
		keys.prefetch(order[min(i+cache.Ahead, len(order)-1)].spot)
		err = w.add(order[i].hash, keys.at(order[i].spot))
	}
	r, err := w.finish(err)
	if err == nil {
		s.runs = append(s.runs, r)
	}
	return err
}

// since returns a spill of the runs that have keys stamped after a tick. They last until it is closed too.
func (s *spill) since(tick uint64) *spill {
	shared := &spill{}
	for _, r := range s.runs {
		if r.span.Stamp() > tick {
			r.users.Add(1)
			shared.runs = append(shared.runs, r)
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
	s.runs = nil
}
