package window

// markBusy reports whether a key must stay in memory. A hot key goes only after as many asks as it has entries,
// which pay for reading it back. Usage follows the mark once the segment is recounted.
func (s *Shard) markBusy(g *segment, r record) bool {
	if !r.isHot() {
		return false
	}
	h := g.hotKey(r)
	h.busy = r.stamp() <= s.tick && s.tick-r.stamp() < uint64(h.bytes/entrySize)
	return h.busy
}

// remarkBusy lets keys that have rested count against the budget again, though nothing is being evicted.
func (s *Shard) remarkBusy(sr *series, g *segment) {
	for r := range g.records() {
		s.markBusy(g, r)
	}
	sr.recount(g)
}

// usageOf returns how some of the key's bytes count.
func (h *hotKey) usageOf(bytes int) Usage {
	if h.busy {
		return Usage{Bytes: int64(bytes), Busy: int64(bytes)}
	}
	return Usage{Bytes: int64(bytes)}
}
