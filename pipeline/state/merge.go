package state

import (
	"context"
	"slices"

	"rulecast/pipeline/window"
)

const (
	// mergeRatio is how many times its size the runs after one must have, for all to be merged.
	// The oldest waits only for its own size, so that outdated copies take up about half at most.
	mergeRatio = 5
	// maxBacklog is how many runs may be added during a merge, before counting waits for it.
	maxBacklog = 8
)

// A merge makes one run of some neighbours, without the keys that have expired. Counting goes on meanwhile.
type merge struct {
	from, to int // in the spill's runs
	cancel   context.CancelFunc
	done     chan struct{}

	merged *run
	err    error
}

// tidy drops the runs that have expired, and starts the merge that is due.
func (s *spill) tidy(now *window.Summary) {
	if s.merge != nil {
		return
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool {
		expired := r.keys == 0 || len(now.Kept(r.span)) == 0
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
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	m, old := &merge{from: from, to: len(s.runs), cancel: cancel, done: make(chan struct{})}, spill{dir: s.dir, runs: slices.Clone(s.runs[from:])}
	s.merge = m
	go func() { // endMerge waits for it
		defer close(m.done)
		m.merged, m.err = old.mergeAll(ctx, now)
	}()
}

func (s *spill) mergeAll(ctx context.Context, now *window.Summary) (*run, error) {
	keys, span := 0, window.Span{}
	for _, r := range s.runs {
		keys, span = keys+r.keys, span.Join(now.Kept(r.span))
	}
	w, err := newRunWriter(s.dir, keys, span)
	if err != nil {
		return nil, err
	}
	return w.finish(eachNewest(s.runs, func(hash uint64, p pair) error {
		if expired, err := now.Expired(p.key, p.value); expired || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return w.add(hash, p)
	}))
}

// mustEndMerge reports whether a merge is done, or is too far behind.
func (s *spill) mustEndMerge() bool {
	if s.merge == nil {
		return false
	}
	select {
	case <-s.merge.done:
		return true
	default:
		return len(s.runs)-s.merge.to >= maxBacklog
	}
}

// endMerge waits for the merge, and puts its run in the place of the others.
func (s *spill) endMerge() error {
	m := s.merge
	<-m.done
	m.cancel()
	if s.merge = nil; m.err != nil {
		return m.err
	}
	for _, r := range s.runs[m.from:m.to] {
		r.release()
	}
	s.runs = slices.Replace(s.runs, m.from, m.to, m.merged)
	return nil
}
