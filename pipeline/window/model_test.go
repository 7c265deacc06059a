package window

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

// A model is the windows at their plainest: it keeps lists, drops what expires at once, and recounts
// for every answer. It shares only the clock with the real thing.
type model struct {
	lateness int64
	clock    clock
	series   map[uint64]*modelSeries
}

type modelSeries struct {
	keys     map[string][]modelEntry
	needed   int64
	keep     int64
	shrunkAt int64
	unused   bool
	unusedAt int64
	frozen   int64
	cooldown bool
}

type modelEntry struct {
	at    int64
	value event.Value
	aged  bool
}

func newModel(lateness int64) *model {
	return &model{lateness: lateness, clock: newClock(), series: map[uint64]*modelSeries{}}
}

func (m *model) horizon(s *modelSeries) int64 {
	if s.unused {
		return s.frozen
	}
	return max(m.clock.Now-s.keep, never)
}

func (s *modelSeries) drop(gone func(modelEntry) bool) {
	for key, entries := range s.keys {
		if s.keys[key] = slices.DeleteFunc(entries, gone); len(s.keys[key]) == 0 {
			delete(s.keys, key)
		}
	}
}

func (m *model) expire() {
	for _, s := range m.series {
		horizon := m.horizon(s)
		s.drop(func(e modelEntry) bool { return e.at < horizon })
	}
}

func (m *model) use(all []Series) {
	m.expire()
	for id, s := range m.series {
		if !s.unused && !s.cooldown && !slices.ContainsFunc(all, func(named Series) bool { return named.ID == id }) {
			s.frozen, s.unusedAt, s.unused = m.horizon(s), m.clock.Now, true
		}
	}
	for _, named := range all {
		if m.series[named.ID] == nil {
			m.series[named.ID] = &modelSeries{keys: map[string][]modelEntry{}}
		}
		s := m.series[named.ID]
		var needed int64
		for _, measure := range named.Measures {
			needed, s.cooldown = max(needed, measure.Length.Microseconds()+m.lateness), measure.Func == aggregate.Cooldown
		}
		if s.unused || needed != s.needed {
			s.shrunkAt = m.clock.Now
		}
		if s.needed, s.unused = needed, false; needed > s.keep || s.cooldown {
			s.keep = needed
		}
	}
	m.expire()
}

func (m *model) observe(at int64, key string) {
	if !m.clock.observe(at, []byte(key)) {
		return
	}
	m.expire()
	now := m.clock.reading(m.lateness)
	for _, s := range m.series {
		if now < m.clock.Now {
			s.unusedAt, s.shrunkAt, s.frozen = min(s.unusedAt, now), min(s.shrunkAt, now), min(s.frozen, now-s.keep)
		}
	}
	m.clock.Now = now
	if m.clock.Blocks%recentBlocks != 0 {
		return
	}
	for id, s := range m.series {
		if period := max(s.keep, minCeilingPeriod); now/period != m.clock.Round/period {
			s.drop(func(e modelEntry) bool { return e.aged && e.at > now+s.keep+day })
			for _, entries := range s.keys {
				for i := range entries {
					entries[i].aged = true
				}
			}
		}
		if s.unusedAt == never {
			s.unusedAt = now
		}
		if s.unused && now-s.unusedAt > day {
			delete(m.series, id)
		}
		if s.shrunkAt == never {
			s.shrunkAt = now
		}
		if now-s.shrunkAt > day {
			s.keep = s.needed
		}
	}
	m.clock.Round = now
}

// A verdict is an Answer with its value as text, and without Partial.
type verdict struct {
	value        string
	late, failed bool
}

func (s *modelSeries) insert(key string, at int64, value event.Value) (own int) {
	for own < len(s.keys[key]) && s.keys[key][own].at <= at {
		own++
	}
	s.keys[key] = slices.Insert(s.keys[key], own, modelEntry{at: at, value: value})
	return own
}

func (m *model) count(named Series, key string, at int64, value event.Value) (verdicts []verdict) {
	s := m.series[named.ID]
	horizon := m.horizon(s)
	promised := max(m.clock.Now, m.clock.Front) - s.needed
	entries := slices.DeleteFunc(s.keys[key], func(e modelEntry) bool { return e.at < horizon })
	s.keys[key] = entries
	if s.cooldown {
		length := named.Measures[0].Length.Microseconds()
		if slices.ContainsFunc(entries, func(e modelEntry) bool { return e.at > at-length && e.at < at+length }) {
			return []verdict{{value: "0", late: at-length < promised}}
		}
		s.keys[key] = append(entries, modelEntry{at: at})
		return []verdict{{value: "1", late: at-length < promised}}
	}
	own := s.insert(key, at, value)
	entries = s.keys[key]
	for _, measure := range named.Measures {
		length, end := measure.Length.Microseconds(), at
		for _, e := range entries {
			if e.at <= at+length {
				end = e.at
			}
		}
		var frame []event.Value
		for i, e := range entries {
			if e.at >= end-length && e.at <= end && !e.value.IsNull() && (measure.Func != aggregate.Lag || i == own-1) {
				frame = append(frame, e.value)
			}
		}
		_, notNumber := value.Number()
		verdicts = append(verdicts, verdict{recount(measure.Func, frame), end-length < promised, needsNumbers(measure.Func) && notNumber != nil})
	}
	return verdicts
}

func recount(fn aggregate.Func, frame []event.Value) string {
	switch {
	case fn == aggregate.Count:
		return event.FromInt(int64(len(frame))).String()
	case fn == aggregate.CountDistinct:
		keys := map[string]bool{}
		for _, v := range frame {
			keys[v.Key()] = true
		}
		return event.FromInt(int64(len(keys))).String()
	case len(frame) == 0:
		return "NULL"
	case fn == aggregate.Lag:
		return frame[0].String()
	}
	var numbers []event.Value
	var texts []string
	for _, v := range frame {
		if number, err := v.Number(); err == nil {
			numbers = append(numbers, number)
		} else {
			texts = append(texts, v.String())
		}
	}
	switch {
	case fn == aggregate.Max && len(texts) > 0:
		return slices.Max(texts)
	case fn == aggregate.Min && len(numbers) == 0:
		return slices.Min(texts)
	case len(numbers) == 0:
		return "NULL"
	}
	return recountNumbers(fn, numbers)
}

func recountNumbers(fn aggregate.Func, numbers []event.Value) string {
	compare := func(a, b event.Value) int { return must(event.Compare(a, b)) }
	slices.Reverse(numbers) // of equal numbers, the latest is given
	switch fn {
	case aggregate.Min:
		return slices.MinFunc(numbers, compare).String()
	case aggregate.Max:
		return slices.MaxFunc(numbers, compare).String()
	}
	sum, n := event.FromInt(0), event.FromInt(int64(len(numbers)))
	for _, v := range numbers {
		sum = must(event.Add(sum, v))
	}
	switch fn {
	case aggregate.Sum:
		return sum.Key()
	case aggregate.Avg:
		return must(event.Div(sum, n)).Key()
	}
	var squares big.Float
	for _, v := range numbers {
		distance := must(event.Sub(must(event.Mul(v, n)), sum)) // n times that from the mean
		d, _, _ := big.ParseFloat(distance.String(), 10, 80, big.ToNearestEven)
		squares.Add(&squares, d.Mul(d, d))
	}
	total, _ := squares.Float64()
	return "~" + big.NewFloat(math.Sqrt(total/math.Pow(float64(len(numbers)), 3))).Text('f', 40)
}

// agrees compares exactly, but for a value that the model marks as rounded.
func (v verdict) agrees(a Answer) bool {
	if v.late != a.Late || v.failed != a.Failed {
		return false
	}
	rounded, isRounded := strings.CutPrefix(v.value, "~")
	if !isRounded || a.Value.IsNull() {
		return v.value == a.Value.String()
	}
	want, got := must(strconv.ParseFloat(rounded, 64)), must(strconv.ParseFloat(a.Value.String(), 64))
	return math.Abs(want-got) <= want*1e-13
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
