package window

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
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
	c.Latest = slices.Clone(c.Latest)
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
	s.tick, s.saved = m.Tick, m.Tick
	s.batch, s.clock = m.Batch, m.Clock.clone()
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
	if err := s.loaded.decode(value); err != nil {
		return err
	}
	var k located
	s.lookUp(sr, &k, maphash.Bytes(keySeed, key), key)
	s.install(sr, &k, key)
	return nil
}

// Save passes each key in memory that has changed since Saved to put, which must copy what it keeps.
// It returns the summary that belongs with them.
func (s *Shard) Save(put func(name, value []byte)) *Summary {
	var value []byte
	for _, sr := range s.series {
		for _, g := range sr.segments {
			for r := range g.records() {
				if r.stamp() > s.saved && g.settle(r, s.limitsOf(sr, r.stamp()), false) {
					s.name, value = appendName(s.name[:0], sr.id, r.key()), appendValue(value[:0], g, r)
					put(s.name, value)
				}
			}
		}
	}
	return s.Summary()
}

// Saved tells the shard that the keys of a Save are on disk.
func (s *Shard) Saved(m *Summary) { s.saved = m.Tick }

// Expired reports whether a key on disk holds nothing that is kept.
func (m *Summary) Expired(name, value []byte) (bool, error) {
	id, _, extent, err := readHead(name, value)
	return err == nil && m.outlived(id, extent, m.Clock.Now), err
}

func (m *Summary) outlived(id uint64, e Extent, now int64) bool {
	r := m.Series[id]
	return e.Stamp <= m.Tick && (r == nil || r.outlived(e, now))
}
