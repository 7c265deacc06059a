package state

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"

	"rulecast/pipeline/window"
)

// mergeRatio is how many times its size the runs after one must have, for all to be merged.
// The oldest waits only for its own size, so that outdated copies take up no more than half.
const mergeRatio = 3

var spillSeed = maphash.MakeSeed()

func hashOf(name []byte) uint64 { return maphash.Bytes(spillSeed, name) }

// A spill holds a lane's evicted keys in scratch files, at three bytes of memory each. A key comes
// back from it several times faster than from Badger, and may go there before it is committed.
// The files end with the process; Badger gets their keys with every flush.
//
// Each eviction writes a run. A key that comes back leaves its copy behind, until a merge meets a newer one.
type spill struct {
	dir    string
	runs   []*run // oldest first
	buffer [2 * blockSize]byte
}

// A footprint is what a spill takes up.
type footprint struct{ keys, memory, disk int64 }

func (s *spill) footprint() (f footprint) {
	for _, r := range s.runs {
		f = footprint{f.keys + int64(r.keys), f.memory + r.memory(), f.disk + r.size()}
	}
	return f
}

// read passes a key's value to use, if it is there.
func (s *spill) read(name []byte, use func(value []byte) error) error {
	hash := hashOf(name)
	for _, r := range slices.Backward(s.runs) {
		if !r.filter.MayHold(hash) {
			continue
		}
		if value, err := r.find(hash, name, s.buffer[:]); err != nil {
			return err
		} else if value != nil {
			return use(value)
		}
	}
	return nil
}

// add writes some keys as a run.
func (s *spill) add(keys *copies) error {
	type hashed struct {
		hash uint64
		spot
	}
	order := make([]hashed, 0, keys.count)
	for at, p := range keys.all() {
		order = append(order, hashed{hashOf(p.key), at})
	}
	slices.SortFunc(order, func(a, b hashed) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return bytes.Compare(keys.at(a.spot).key, keys.at(b.spot).key)
	})

	w, err := newRunWriter(s.dir, keys.count, keys.size)
	if err != nil {
		return err
	}
	for i := 0; i < len(order) && err == nil; i++ {
		err = w.add(order[i].hash, keys.at(order[i].spot))
	}
	r, err := w.finish(err)
	if err == nil {
		s.runs = append(s.runs, r)
	}
	return err
}

// tidy drops the runs that have expired, and merges those that are due.
func (s *spill) tidy(now *window.Summary) error {
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool {
		expired := !now.Keeps(r.span)
		if expired {
			r.release()
		}
		return expired
	})
	from, newer := len(s.runs), int64(0)
	for i, r := range slices.Backward(s.runs) {
		if newer >= mergeRatio*r.size() || i == 0 && newer >= r.size() {
			from = i
		}
		newer += r.size()
	}
	if from == len(s.runs) {
		return nil
	}
	return s.merge(from, now)
}

// merge makes one run of the newest ones, without the keys that have expired.
func (s *spill) merge(from int, now *window.Summary) error {
	old := spill{runs: slices.Clone(s.runs[from:])}
	most := old.footprint()
	w, err := newRunWriter(s.dir, int(most.keys), most.disk)
	if err != nil {
		return err
	}
	merged, err := w.finish(eachNewest(old.runs, func(hash uint64, p pair) error {
		if expired, err := now.Expired(p.key, p.value); expired || err != nil {
			return err
		}
		return w.add(hash, p)
	}))
	if err == nil {
		s.runs = append(slices.Delete(s.runs, from, len(s.runs)), merged)
		old.close()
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
	for _, r := range s.runs {
		r.release()
	}
	s.runs = nil
}
