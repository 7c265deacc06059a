package window

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
)

// A Summary is all that a shard holds but its keys. It shares no memory with the shard.
type Summary struct {
	Tick   uint64
	Batch  int64
	Clock  clock
	Series map[uint64]*retention
}

// Summary returns the shard's summary as it stands.
func (s *Shard) Summary() *Summary {
	m := &Summary{Tick: s.tick, Batch: s.batch, Clock: s.clock.clone(), Series: make(map[uint64]*retention, len(s.series))}
	for id, sr := range s.series {
		if sr.Status != dropped {
			m.Series[id] = sr.clone()
		}
	}
	return m
}

func (c clock) clone() clock {
	c.Medians, c.Times, c.Key = slices.Clone(c.Medians), slices.Clone(c.Times), slices.Clone(c.Key)
	return c
}

func (r retention) clone() *retention {
	r.Floors, r.Ceilings = slices.Clone(r.Floors), slices.Clone(r.Ceilings)
	return &r
}

// UnmarshalJSON reads a summary that was stored as JSON.
func (m *Summary) UnmarshalJSON(data []byte) error {
	type plain Summary
	if err := json.Unmarshal(data, (*plain)(m)); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for _, r := range m.Series {
		if r == nil || r.Status > unused {
			return ErrDamaged
		}
	}
	return nil
}

// Restore makes a shard that has counted nothing go on from a summary. Load then gives it its keys.
func (s *Shard) Restore(m *Summary) {
	s.tick, s.copied, s.saved = m.Tick, m.Tick, m.Tick
	s.batch, s.clock, s.evictable = m.Batch, m.Clock.clone(), true
	for id, r := range m.Series {
		sr := s.open(id)
		if sr.retention = *r.clone(); sr.Status == inUse && !sr.Cooldown {
			s.windows = append(s.windows, sr)
		}
	}
}

// Load gives the shard a key that is on disk. Unless it is to be resident, it is read again when it is asked.
func (s *Shard) Load(name, value []byte, resident bool) error {
	id, key, extent, err := readHead(name, value)
	if err != nil {
		return err
	}
	sr := s.open(id)
	if extent.Stamp <= s.tick && sr.outlived(extent, s.clock.Now) {
		return nil
	}
	s.ahead = max(s.ahead, extent.Stamp)
	if !resident {
		s.addCold(sr, key, extent)
		return nil
	}
	defer s.shrinkScratch()
	if _, err := s.loaded.decode(value); err != nil {
		return err
	}
	var k located
	s.lookUp(sr, &k, maphash.Bytes(keySeed, key), key)
	s.install(sr, &k, key, extent.Stamp, s.loaded)
	return nil
}

// Save passes each key that has changed since Saved to put, which must copy what it keeps.
// It returns the summary that belongs with them.
func (s *Shard) Save(put func(name, value []byte)) *Summary {
	var value []byte
	for _, sr := range s.series {
		for _, g := range sr.segments {
			for r := range g.records() {
				if r.stamp() > s.saved && g.settle(r, s.limitsOf(sr, r.stamp()), false) {
					s.name, value = appendName(s.name[:0], sr.id, r.key()), appendValue(value[:0], r.stamp(), g.runs(r, new([1]run)))
					put(s.name, value)
				}
			}
		}
	}
	s.copied, s.changed = s.tick, 0
	return s.Summary()
}

// Saved tells the shard that the keys of a Save are on disk, so that it may evict them.
func (s *Shard) Saved(m *Summary) { s.saved, s.evictable = m.Tick, true }

// Changed returns about how many bytes of memory have changed since the last Save.
func (s *Shard) Changed() int64 { return s.changed }

// Expired reports whether a key on disk holds nothing that is kept.
func (m *Summary) Expired(name, value []byte) (bool, error) {
	id, _, extent, err := readHead(name, value)
	return err == nil && m.outlived(id, extent, m.Clock.Now), err
}

func (m *Summary) outlived(id uint64, e Extent, now int64) bool {
	r := m.Series[id]
	return e.Stamp <= m.Tick && (r == nil || r.outlived(e, now))
}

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

// A key's value on disk is its stamp, its newest time, and its entries: each the step from the time
// before it (at first the newest) with the aged bit below, and a packed value.
func appendValue(dst []byte, stamp uint64, runs []run) []byte {
	last := runs[len(runs)-1].newest()
	dst = binary.AppendVarint(binary.AppendUvarint(dst, stamp), last)
	for _, r := range runs {
		for _, e := range r.entries {
			step := (e.at - last) << 1
			if e.value.isAged() {
				step++
			}
			dst, last = e.value.load(r.text).AppendPacked(binary.AppendVarint(dst, step)), e.at
		}
	}
	return dst
}

func readHead(name, value []byte) (series uint64, key []byte, e Extent, err error) {
	if len(name) < 8 || len(name) > 8+maxKey {
		return 0, nil, e, ErrDamaged
	}
	in := reader{data: value}
	e = Extent{in.uvarint(), in.time(0)}
	return binary.BigEndian.Uint64(name), name[8:], e, in.err
}

// decode replaces the content of r.
func (r *run) decode(value []byte) (stamp uint64, err error) {
	r.entries, *r.text = r.entries[:0], (*r.text)[:0]
	in := reader{data: value}
	stamp, newest := in.uvarint(), in.time(0)
	for at := newest; len(in.data) > 0; {
		step := in.varint()
		at += step >> 1
		in.expect(at >= -maxTime && at <= newest && (step >= 0 || len(r.entries) == 0))
		r.entries = append(r.entries, entry{at, newCell(in.value(), r.text) | cell(step&1)*agedBit})
	}
	in.expect(len(r.entries) > 0 && r.newest() == newest)
	return stamp, in.err
}
