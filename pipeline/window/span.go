package window

import "maps"

// A Span covers, by series, the entries that were counted between two moments.
type Span map[uint64]Extent

// CloseSpan returns the span since it was last called.
func (s *Shard) CloseSpan() Span {
	span := Span{}
	for id, sr := range s.series {
		if sr.Status != dropped && sr.Recent != never {
			span[id], sr.Recent = Extent{sr.Reach.Stamp, sr.Recent}, never
		}
	}
	return span
}

// Join returns a span that covers both.
func (s Span) Join(other Span) Span {
	joined := Span{}
	maps.Copy(joined, s)
	for id, e := range other {
		if own, ok := s[id]; ok {
			e = e.join(own)
		}
		joined[id] = e
	}
	return joined
}

// Cover widens the span to a key's value.
func (s Span) Cover(name, value []byte) error {
	id, _, e, err := readHead(name, value)
	if own, ok := s[id]; !ok {
		s[id] = e
	} else if e = e.join(own); e != own {
		s[id] = e
	}
	return err
}

// Stamp returns the tick after which nothing of the span was counted.
func (s Span) Stamp() (tick uint64) {
	for _, e := range s {
		tick = max(tick, e.Stamp)
	}
	return tick
}

// Keeps reports whether some entry of the span may still be kept.
func (m *Summary) Keeps(span Span) bool {
	for id, e := range span {
		if !m.outlived(id, e, m.Clock.Now) {
			return true
		}
	}
	return false
}

// Outlived reports whether no entry of the span is kept. The time of a shard that gets no asks stands
// still, so an entry also counts as gone once it is a day overdue by the time of another, which may be nil.
func (m *Summary) Outlived(span Span, other *Summary) bool {
	now := m.Clock.Now
	if other != nil {
		now = max(now, other.Clock.Now-day)
	}
	for id, e := range span {
		r := m.Series[id]
		abandoned := r != nil && r.Status == unused && now-max(r.UnusedAt, e.Newest) > day
		if !abandoned && !m.outlived(id, e, now) {
			return false
		}
	}
	return true
}
