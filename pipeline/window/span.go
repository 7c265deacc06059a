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
