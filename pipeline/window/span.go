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
		joined.cover(id, e)
	}
	return joined
}

func (s Span) cover(series uint64, e Extent) {
	if own, ok := s[series]; ok {
		e = e.join(own)
	}
	s[series] = e
}

// Stamp returns the tick after which nothing of the span was counted.
func (s Span) Stamp() (tick uint64) {
	for _, e := range s {
		tick = max(tick, e.Stamp)
	}
	return tick
}

// Kept returns a span without the series of which it has no entry that is still kept.
func (m *Summary) Kept(span Span) Span {
	kept := maps.Clone(span)
	maps.DeleteFunc(kept, func(id uint64, e Extent) bool { return m.outlived(id, e, m.Clock.Now) })
	return kept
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
