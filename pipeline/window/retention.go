package window

import (
	"slices"
	"time"
)

const (
	day = int64(24 * time.Hour / time.Microsecond)
	// Ceilings are drawn no more often than this, in stream time.
	minCeilingPeriod = day / 4
)

type status uint8

const (
	inUse   status = iota
	unused         // no rule reads the series, and its horizon stands still
	dropped        // nothing counted so far is kept
)

// A retention says which entries of a series are kept. Keys are cleaned only when they are touched or
// swept, so it tells from a key's stamp alone all that the key has missed: the result is the same
// whenever, and however often, that is applied. Its fields are stored.
//
// A stamp is the shard's tick when the key was last asked. Ticks count asks and packs.
type retention struct {
	Status status
	Needed int64 // the longest length plus the lateness
	Keep   int64 // what is needed, or for a day what was, so that a rollback finds it
	Since  int64 // every event from this time on was seen
	Rounds int   // since Since was set

	ShrunkAt int64 // stream time when Needed last changed
	UnusedAt int64 // stream time when the last rule went
	Frozen   int64 // the horizon at that moment

	Void     uint64 // keys stamped up to here hold nothing that is kept
	Floors   []cut  // horizons from which the series stepped back; what lay below them stays gone
	Ceilings []cut  // an entry above one is dropped, if it was there already at the one before

	Cooldown bool
	Reach    Extent // of all that was counted
	Recent   int64  // the newest time counted since the last Span
}

// A cut is a bound on the times of the keys stamped up to Tick.
type cut struct {
	Tick uint64
	At   int64
}

// An Extent covers some entries: none was counted after Stamp, and none is newer than Newest.
type Extent struct {
	Stamp  uint64
	Newest int64
}

func (e Extent) join(other Extent) Extent {
	return Extent{max(e.Stamp, other.Stamp), max(e.Newest, other.Newest)}
}

// limits are the times between which one key's entries are kept. An entry is aged once it has seen a ceiling.
type limits struct {
	oldest, newest, newestAged int64
	aging                      bool // a ceiling was drawn since the key's stamp
}

var (
	keepAll     = limits{oldest: never, newest: forever, newestAged: forever}
	keepNothing = limits{oldest: forever, newest: never, newestAged: never}
)

// horizon returns the oldest time that is kept at stream time now.
func (r *retention) horizon(now int64) int64 {
	if r.Status != inUse {
		return r.Frozen
	}
	return max(now-r.Keep, never)
}

func (r *retention) limits(stamp uint64, now int64) limits {
	if stamp <= r.Void || r.Status == dropped {
		return keepNothing
	}
	l := limits{oldest: r.horizon(now), newest: forever, newestAged: forever}
	for i := len(r.Floors) - 1; i >= 0 && stamp <= r.Floors[i].Tick; i-- {
		l.oldest = max(l.oldest, r.Floors[i].At)
	}
	for i := len(r.Ceilings) - 1; i >= 0 && stamp <= r.Ceilings[i].Tick; i-- {
		l.newest, l.newestAged, l.aging = l.newestAged, min(l.newestAged, r.Ceilings[i].At), true
	}
	return l
}

// outlived reports whether none of the entries that e covers is kept.
func (r *retention) outlived(e Extent, now int64) bool {
	l := r.limits(e.Stamp, now)
	return min(e.Newest, l.newest) < l.oldest
}

// addFloor keeps what lay below the horizon from coming back when the horizon moves down.
func (r *retention) addFloor(tick uint64, horizon int64) {
	r.Floors = slices.DeleteFunc(r.Floors, func(c cut) bool { return c.At <= horizon })
	r.Floors = append(r.Floors, cut{tick, horizon})
}

// use puts the series in use with the given reach, and reports whether that changed anything.
func (r *retention) use(needed int64, tick uint64, now, first int64) bool {
	if r.Status == inUse && r.Needed == needed {
		return false
	}
	if r.Status == dropped {
		*r = retention{Status: unused, Frozen: never, Void: tick, Reach: Extent{Newest: never}, Recent: never}
	}
	before := r.horizon(now)
	if r.Status == unused {
		r.Since, r.Rounds = max(first, now), 0
	}
	r.Status, r.Needed, r.ShrunkAt = inUse, needed, now
	if needed > r.Keep || r.Cooldown {
		r.Keep = needed
	}
	if r.horizon(now) < before {
		r.addFloor(tick, before)
		r.Since = max(r.Since, before)
	}
	return true
}

func (r *retention) retire(now int64) {
	r.Frozen, r.UnusedAt = r.horizon(now), now
	r.Status = unused
}

// stepBack follows the stream from one time to an earlier one.
func (r *retention) stepBack(tick uint64, from, to int64) {
	r.addFloor(tick, r.horizon(from))
	r.Since, r.UnusedAt, r.ShrunkAt = to, min(r.UnusedAt, to), min(r.ShrunkAt, to)
	r.Frozen = min(r.Frozen, to-r.Keep)
}

// round does what is due each time the clock has been refilled, given the stream time of the last round.
// The clock has caught up with every honest time that came before that round, so what is still far ahead of it is wild.
func (r *retention) round(tick uint64, before, now int64) {
	if r.Rounds = min(r.Rounds+1, 2); r.Rounds == 2 {
		r.Since = min(r.Since, now)
	}
	if r.UnusedAt == never {
		r.UnusedAt = now
	}
	if period := max(r.Keep, minCeilingPeriod); now/period != before/period {
		r.Ceilings = append(r.Ceilings, cut{tick, now + r.Keep + day})
	}
	r.forgetCuts(r.horizon(now))
	if r.Status == unused && now-r.UnusedAt > day {
		r.Status = dropped
	}
	if r.ShrunkAt == never {
		r.ShrunkAt = now
	}
	if now-r.ShrunkAt > day {
		r.Keep = r.Needed
	}
}

// forgetCuts voids the keys that a ceiling and the horizon have emptied between them.
func (r *retention) forgetCuts(horizon int64) {
	for i := len(r.Ceilings) - 1; i > 0; i-- {
		if r.Ceilings[i].At < horizon {
			r.Void = r.Ceilings[i-1].Tick
			r.Ceilings = slices.Delete(r.Ceilings, 0, i)
			break
		}
	}
	r.Floors = slices.DeleteFunc(r.Floors, func(c cut) bool { return c.Tick <= r.Void || c.At <= horizon })
}

// sift drops, in place, the entries that l does not keep. It ages the others only if told to, which
// is right only together with a new stamp.
func (l limits) sift(entries []entry, age bool) []entry {
	if !l.aging {
		gone := 0
		for gone < len(entries) && entries[gone].at < l.oldest {
			gone++
		}
		if gone == 0 {
			return entries
		}
		return entries[:copy(entries, entries[gone:])]
	}
	kept := entries[:0]
	for _, e := range entries {
		if e.at < l.oldest || e.at > l.newest || e.at > l.newestAged && e.value.isAged() {
			continue
		}
		if age {
			e.value |= agedBit
		}
		kept = append(kept, e)
	}
	return kept
}
