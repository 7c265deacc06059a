package ruleset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"rulecast/internal/aggregate"
	"rulecast/ruleset/condition"
)

// A Series is all the windows that keep the same values under the same keys, and so share state.
type Series struct {
	ID        uint64  // names the stored state, so it depends on nothing but the next three fields
	EventType *string // nil: all
	Keys      []*condition.Expr
	Arg       *condition.Expr // nil for COUNT(*)
	Measures  []aggregate.Measure
	Slots     []int // the window slot of each measure
}

func seriesID(eventType *string, window condition.Window) uint64 {
	var name []byte
	add := func(role byte, text string) {
		name = append(strconv.AppendInt(name, int64(len(text)), 10), role)
		name = append(name, text...)
	}
	if eventType != nil {
		add('t', *eventType)
	}
	for _, key := range window.Keys {
		add('k', key.Text)
	}
	if window.Arg != nil {
		add('a', window.Arg.Text)
	}
	return xxhash.Sum64(name)
}

// SeriesByKey groups the numbers of the series that have the same event type and keys.
func (s *Set) SeriesByKey() (groups [][]int) {
	places := map[uint64]int{}
	for n, series := range s.Series {
		id := seriesID(series.EventType, condition.Window{Keys: series.Keys})
		if _, known := places[id]; !known {
			places[id], groups = len(groups), append(groups, nil)
		}
		groups[places[id]] = append(groups[places[id]], n)
	}
	return groups
}

// A seriesEdit gives each distinct window a slot for as long as some rule uses it.
type seriesEdit struct {
	byID     map[uint64]Series
	uses     []int // by slot
	nextFree int   // no lower slot is handed out
}

func (b *Builder) editSeries() *seriesEdit {
	if b.series == nil {
		b.series = &seriesEdit{byID: map[uint64]Series{}, uses: slices.Clone(b.next.windowUses)}
		for _, series := range b.next.Series {
			own := *series
			own.Measures, own.Slots = slices.Clone(own.Measures), slices.Clone(own.Slots)
			b.series.byID[own.ID] = own
		}
	}
	return b.series
}

// use returns the slot of a rule's window.
func (e *seriesEdit) use(eventType *string, window condition.Window) int {
	id, measure := seriesID(eventType, window), aggregate.Measure{Func: window.Func, Length: window.Length}
	series, known := e.byID[id]
	if !known {
		series = Series{ID: id, EventType: eventType, Keys: window.Keys, Arg: window.Arg}
	}
	at := slices.Index(series.Measures, measure)
	if at < 0 {
		at = len(series.Measures)
		series.Measures, series.Slots = append(series.Measures, measure), append(series.Slots, e.freeSlot())
		e.byID[id] = series
	}
	e.uses[series.Slots[at]]++
	return series.Slots[at]
}

func (e *seriesEdit) freeSlot() int {
	for e.nextFree < len(e.uses) && e.uses[e.nextFree] > 0 {
		e.nextFree++
	}
	if e.nextFree == len(e.uses) {
		e.uses = append(e.uses, 0)
	}
	return e.nextFree
}

// release undoes use.
func (e *seriesEdit) release(eventType *string, window condition.Window, slot int) {
	if e.uses[slot]--; e.uses[slot] > 0 {
		return
	}
	series := e.byID[seriesID(eventType, window)]
	at := slices.Index(series.Slots, slot)
	series.Measures, series.Slots = slices.Delete(series.Measures, at, at+1), slices.Delete(series.Slots, at, at+1)
	if e.byID[series.ID] = series; len(series.Slots) == 0 {
		delete(e.byID, series.ID)
	}
}

func (e *seriesEdit) applyTo(s *Set) {
	s.Series = nil
	for series := range maps.Values(e.byID) {
		s.Series = append(s.Series, &series)
	}
	slices.SortFunc(s.Series, func(a, b *Series) int { return cmp.Compare(a.ID, b.ID) })
	for len(e.uses) > 0 && e.uses[len(e.uses)-1] == 0 {
		e.uses = e.uses[:len(e.uses)-1]
	}
	s.windowUses, s.WindowWidth = e.uses, len(e.uses)
}
