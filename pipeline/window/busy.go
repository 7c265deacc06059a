package window

// restedAt is the tick from which a hot key may be evicted: after as many asks as it has entries, which pay for reading it back.
// Until then it is busy.
func restedAt(h *hotKey, stamp uint64) uint64 { return stamp + uint64(h.bytes/entrySize) }

func (s *Shard) isBusy(g *segment, r record) bool {
	return r.isHot() && r.stamp() <= s.tick && s.tick < restedAt(g.hotKey(r), r.stamp())
}

// busyKeys adds up the busy keys that evicting has passed over.
type busyKeys struct {
	lastTurn, thisTurn int64  // bytes
	until              uint64 // the tick by which all of them may have rested
}

func (b *busyKeys) enter(stretch Stretch, tick uint64) {
	if tick >= b.until {
		*b = busyKeys{}
	} else if stretch.First == 0 {
		b.lastTurn, b.thisTurn = b.thisTurn, 0
	}
}

func (b *busyKeys) add(h *hotKey, stamp uint64) {
	b.thisTurn, b.until = b.thisTurn+int64(h.counted), max(b.until, restedAt(h, stamp))
}

// Busy returns how many of the shard's bytes cannot be evicted, as far as Evict has lately found.
func (s *Shard) Busy() int64 {
	if s.tick >= s.busy.until {
		return 0
	}
	return min(max(s.busy.lastTurn, s.busy.thisTurn), s.usage.Bytes)
}
