// Package windowtest generates seeded streams that are hard on windows.
package windowtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
)

// Lateness is what the streams are made for.
const Lateness = 20 * time.Minute

const (
	minute = int64(time.Minute / time.Microsecond)
	day    = 24 * 60 * minute
)

// An Event is asked in every series of its Epoch.
type Event struct {
	Key   string
	At    int64
	Value event.Value
}

// An Epoch is the events that one rule set judges.
type Epoch struct {
	Batch  int64
	Series []window.Series
	Events []Event
}

// Fill makes asks a pack of some of the epoch's events.
func (e *Epoch) Fill(asks *window.Asks, events []Event) {
	asks.Reset(e.Batch, e.Events[0].At, e.Series)
	for i, event := range events {
		for series := range e.Series {
			asks.Add(i, series, []byte(event.Key), event.At, event.Value)
		}
	}
}

// AsCooldowns returns the same events, with a cooldown in the place of each series.
func (e *Epoch) AsCooldowns() *Epoch {
	c := &Epoch{Batch: e.Batch, Events: e.Events}
	for _, s := range e.Series {
		cooldown := aggregate.Measure{Func: aggregate.Cooldown, Length: s.Measures[0].Length}
		c.Series = append(c.Series, window.Series{ID: s.ID, Measures: []aggregate.Measure{cooldown}})
	}
	return c
}

// A Stream has hot, small and ever-new keys, values of every kind, and times that are equal, shuffled,
// late and wild, and that jump both ways. Its series come, go and change their measures.
type Stream struct {
	*rand.Rand

	now      int64
	pace     int64
	batch    int64
	wildness int // one event in so many has a wild time
	oddness  int // and one in so many an odd value
	measures [3][]aggregate.Measure
}

// NewStream returns the stream of a seed.
func NewStream(seed uint64) *Stream {
	r := rand.New(rand.NewPCG(seed, 0))
	return &Stream{
		Rand: r, now: 20_000 * day,
		pace: pick(r, minute/10, minute/2, 3*minute), wildness: pick(r, 30, 300, math.MaxInt), oddness: pick(r, 3, 30, math.MaxInt),
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Next returns the next epoch.
func (s *Stream) Next(events int) *Epoch {
	s.batch++
	e := &Epoch{Batch: s.batch}
	for id := range s.measures {
		if s.measures[id] == nil || s.IntN(3) == 0 {
			s.measures[id] = s.nextMeasures()
		}
		if s.IntN(id+1) == 0 {
			e.Series = append(e.Series, window.Series{ID: uint64(id), Measures: s.measures[id]})
		}
	}
	s.now += pick(s.Rand, 0, 0, 0, 0, 0, 0, 90*minute, 2*day, -90*minute, -3*day)
	for range events {
		s.now += s.Int64N(3) * s.pace
		e.Events = append(e.Events, Event{s.nextKey(), s.nextTime(), s.nextValue()})
	}
	return e
}

func (s *Stream) nextMeasures() (measures []aggregate.Measure) {
	length := func() time.Duration { return pick(s.Rand, time.Minute, 10*time.Minute, time.Hour, 4*time.Hour) }
	for range 1 + s.IntN(4) {
		m := aggregate.Measure{Func: aggregate.Count + aggregate.Func(s.IntN(int(aggregate.Lag))), Length: length()}
		if !slices.Contains(measures, m) {
			measures = append(measures, m)
		}
	}
	return measures
}

func (s *Stream) nextKey() string {
	switch s.IntN(10) {
	case 0, 1, 2:
		return ""
	case 3:
		return strings.Repeat("long", 40) + fmt.Sprint(s.IntN(2))
	case 4, 5, 6:
		return fmt.Sprint("user", s.IntN(30))
	default:
		return fmt.Sprint(s.IntN(5000))
	}
}

func (s *Stream) nextTime() int64 {
	switch {
	case s.IntN(s.wildness) == 0:
		return pick(s.Rand, 0, s.now+9000*day, s.now+2*day, 30_000*day)
	case s.IntN(30) == 0:
		return s.now - s.Int64N(600)*minute
	case s.IntN(5) == 0:
		return s.now - s.Int64N(20)*minute
	default:
		return s.now
	}
}

func (s *Stream) nextValue() event.Value {
	if s.IntN(s.oddness) > 0 {
		return event.FromScaled(s.Int64N(400)-100, s.IntN(3))
	}
	wide, _ := event.FromText(fmt.Sprint(s.IntN(19)-9) + "234567890123456789012345.678").Number()
	object, _ := event.FromJSON([]byte(`{"a":[1]}`))
	return pick(s.Rand,
		event.Value{}, wide, object, event.FromInt(math.MaxInt64), event.FromInt(math.MinInt64), event.FromScaled(1<<54, 19),
		event.FromText("42"), event.FromText("4.20"), event.FromText(fmt.Sprint("card", s.IntN(9))), event.FromText(strings.Repeat("x", 300)))
}
