package state

import (
	"context"
	"slices"

	"rulecast/pipeline/window"
)

const (
	// mergeRatio is how many times its size the runs after one must have, for all to be merged.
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
	s.dropExpired(now)
	from, to := s.dueRuns()
	if from == to {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	m, old := &merge{from: from, to: to, cancel: cancel, done: make(chan struct{})}, spill{dir: s.dir, runs: slices.Clone(s.runs[from:to])}
	s.merge = m
	go func() { // endMerge waits for it
		defer close(m.done)
		m.merged, m.err = old.mergeAll(ctx, now)
	}()
}

func (s *spill) dropExpired(now *window.Summary) {
	var kept []*run
	for _, r := range s.runs {
		r.expire(now)
		if r.keys > 0 && len(r.span) > 0 {
			kept = append(kept, r)
			continue
		}
		r.release()
		if s.open != nil && s.open.run == r {
			s.open = nil
		}
	}
	s.runs = kept
}

// dueRuns returns the runs to merge: all but the open one once half their keys are outdated, so that those do not pile up.
func (s *spill) dueRuns() (from, to int) {
	if to = len(s.runs); s.open != nil {
		to--
	}
	if keys, outdated := countKeys(s.runs[:to]); 2*outdated >= keys {
		return 0, to
	}
	from, newer := to, int64(0)
	for i, r := range slices.Backward(s.runs[:to]) {
		if newer >= mergeRatio*r.size {
			from = i
		}
		newer += r.size
	}
	return from, to
}

func countKeys(runs []*run) (keys, outdated int) {
	for _, r := range runs {
		keys, outdated = keys+r.keys, outdated+r.outdated
	}
	return keys, outdated
}

func (s *spill) mergeAll(ctx context.Context, now *window.Summary) (*run, error) {
	weight, span := 0, window.Span{}
	for _, r := range s.runs {
		weight, span = weight+r.weight, span.Join(r.span)
	}
	w, err := newRunWriter(s.dir, weight, span)
	if err != nil {
		return nil, err
	}
	return w.finish(eachNewest(s.runs, func(hash uint64, p packed) error {
		if expired, err := now.Expired(p.key(), p.value()); expired || err != nil {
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
	if m.from > 0 { // what a merge of all has left is in memory, and another would not drop it
		keys, outdated := countKeys(s.runs[m.from:m.to])
		m.merged.outdated = max(outdated-(keys-m.merged.keys), 0)
	}
	for _, r := range s.runs[m.from:m.to] {
		r.release()
	}
	s.runs = slices.Replace(s.runs, m.from, m.to, m.merged)
	return nil
}
