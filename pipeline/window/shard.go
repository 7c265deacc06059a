// Package window counts events in exact sliding windows, per key and in event time.
//
// An event at time t is answered over [end - length, end], where end is its key's newest time up to
// t + length. An entry is kept while it is no older than the shard's stream time less the lateness
// and the longest length that its series has had for the last day. One that stays more than that and
// a day ahead of the stream is wild, and goes too.
//
// Answers depend only on the order of the asks: not on how they are packed, nor on when memory is
// swept, saved or evicted. An ask costs O(1) amortised, however many entries its key has. Only an event
// that comes more than a whole length behind its key's newest costs more: a step for every chunk of its
// frame, or for COUNT(DISTINCT) for every entry.
package window

import (
	"slices"
	"time"

	"rulecast/internal/cache"
	"rulecast/internal/event"
)

// Options configure a Shard.
type Options struct {
	Lateness time.Duration // how long entries are kept past their window
	Disk     Disk          // needed only by a shard that evicts keys
}

// A Shard holds the windows of some keys. One goroutine at a time may use it.
type Shard struct {
	lateness int64
	disk     Disk

	tick   uint64 // counts asks, and the packs that changed anything
	batch  int64  // the newest rule set seen
	clock  clock
	series map[uint64]*series

	packs   uint64
	windows []*series     // those in use, cooldowns aside
	asked   []askedSeries // by their number in the current pack
	refused []bool        // by ask: a cooldown kept it from being counted

	usage Usage
	saved uint64 // keys stamped up to here need no saving
	ahead uint64 // the highest stamp that came from disk
	hand  uint64 // the hash at which evicting goes on

	// Buffers that are reused.
	tally       tally
	loaded      storedValue
	decodeValue func([]byte) error // loaded.decode, bound once
	name        []byte
	replayed    Asks
}

type askedSeries struct {
	*series
	steps plan
}

// NewShard returns an empty shard.
func NewShard(o Options) *Shard {
	s := &Shard{lateness: o.Lateness.Microseconds(), disk: o.Disk, clock: newClock(), series: map[uint64]*series{}}
	s.loaded.run, s.decodeValue = newRun(0), s.loaded.decode
	return s
}

// Count adds the asks to their windows and replaces the content of answers. An empty pack still tells
// which series are in use. After an error from the disk, the shard is of no further use.
func (s *Shard) Count(asks *Asks, answers *Answers) error {
	s.refused = append(s.refused[:0], make([]bool, asks.Len())...)
	return s.countAll(asks, answers)
}

// countAll replays the pack if there is no place for answers.
func (s *Shard) countAll(asks *Asks, answers *Answers) error {
	for _, named := range asks.series {
		if err := checkMeasures(named); err != nil {
			return err
		}
	}
	if answers != nil {
		answers.Items = answers.Items[:0]
	}
	if asks.Len() == 0 && asks.first == clampTime(NoTime) {
		return nil
	}
	if s.adopt(asks) || asks.Len() > 0 || answers == nil {
		s.tick++
	}
	var ahead lookahead
	for i := range asks.items {
		if i%cache.Group == 0 {
			ahead.fetch(asks.items[i:min(i+cache.Group, asks.Len())], s.asked, s.disk)
		}
		a := &asks.items[i]
		if i == 0 || a.event != asks.items[i-1].event {
			if s.clock.observe(a.at, asks.key(a)) {
				s.advance()
			} else if len(s.clock.Latest) == frontEvents {
				s.disownWildStart()
			}
		}
		s.tick++
		if err := s.count(asks, i, answers); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shard) count(asks *Asks, i int, answers *Answers) error {
	a := &asks.items[i]
	sr, p := s.asked[a.series].series, s.asked[a.series].steps
	if s.refused[i] {
		return nil
	}
	var k located
	if err := s.locate(sr, &k, a.hash, asks.key(a)); err != nil {
		return err
	}
	sr.Reach, sr.Recent = Extent{s.tick, max(sr.Reach.Newest, a.at)}, max(sr.Recent, a.at)
	if answers == nil && k.stamp() >= s.tick {
		return nil // a flush that was cut short had saved this already
	}

	var q question // set field by field: a literal would be built aside and copied
	q.ask, q.text, q.horizon, q.since = a, &asks.text, sr.horizon(s.clock.Now), sr.Since
	q.promised = max(s.clock.Now, s.clock.Front) - sr.Needed
	s.restamp(sr, &k, &q)
	if answers == nil {
		p = nil
	} else {
		n := len(answers.Items)
		answers.Items = slices.Grow(answers.Items, len(p))[:n+len(p)]
		q.answers = answers.Items[n:]
	}
	if p.isCooldown() {
		s.refused[i] = k.hasNear(&q, p[0].length)
		q.since = never
		q.give(&p[0], a.at-p[0].length, event.FromBool(!s.refused[i]), false)
		if p = nil; s.refused[i] {
			return nil
		}
	}
	s.add(sr, &k, &q, p)
	return nil
}

// Tick returns a number that grows whenever the shard changes, and is the same after a replay.
func (s *Shard) Tick() uint64 { return s.tick }

// Usage returns what the shard holds in memory.
func (s *Shard) Usage() Usage { return s.usage }

// CoveredSince returns the time from which a series in use has seen every event. A window's answers
// stop being Partial one length later.
func (s *Shard) CoveredSince(id uint64) (at int64, ok bool) {
	if sr := s.series[id]; sr != nil && sr.Status == inUse {
		return sr.Since, true
	}
	return 0, false
}
