package window

import (
	"cmp"
	"fmt"
	"slices"

	"rulecast/internal/aggregate"
	"rulecast/internal/event"
)

// A plan is the measures of a series by function and then length, so that each frame of a small key
// can go on from the tally of the one before.
type plan []step

type step struct {
	aggregate.Measure
	length int64 // in microseconds
	answer int   // its place among the measures
}

func checkMeasures(s Series) error {
	for _, m := range s.Measures {
		if m.Func < aggregate.Count || m.Func > aggregate.MaxText || m.Length < 0 || m.Func == aggregate.Cooldown && len(s.Measures) > 1 {
			return fmt.Errorf("series %x cannot have function %d over %v", s.ID, m.Func, m.Length)
		}
	}
	return nil
}

func newPlan(measures []aggregate.Measure) plan {
	p := make(plan, len(measures))
	for i, m := range measures {
		p[i] = step{m, m.Length.Microseconds(), i}
	}
	slices.SortFunc(p, func(a, b step) int { return cmp.Or(cmp.Compare(a.Func, b.Func), cmp.Compare(a.length, b.length)) })
	return p
}

func (p plan) isFor(measures []aggregate.Measure) bool {
	return len(p) == len(measures) && !slices.ContainsFunc(p, func(s step) bool { return s.Measure != measures[s.answer] })
}

func (p plan) isCooldown() bool { return len(p) == 1 && p[0].Func == aggregate.Cooldown }

func (p plan) longest() int64 {
	var longest int64
	for _, s := range p {
		longest = max(longest, s.length)
	}
	return longest
}

// A question is an ask that has been counted, and the places of its answers.
type question struct {
	*ask
	text           *[]byte
	horizon, since int64
	promised       int64 // a frame that starts earlier is late
	answers        []Answer
}

// answerSmall recounts the entries of a small key, of which the one at own is the question's.
func (q *question) answerSmall(p plan, r run, own int, t *tally) {
	var start, end int // of what t holds
	for i := range p {
		s := &p[i]
		to := r.after(q.at + s.length)
		oldest := r.entries[to-1].at - s.length
		if s.Func == aggregate.Lag {
			q.giveLag(s, oldest, r.slice(max(own-1, 0), own))
			continue
		}
		from := own
		for kept := max(oldest, q.horizon); from > 0 && r.entries[from-1].at >= kept; {
			from--
		}
		if i == 0 || s.Func != t.fn || from > start || to != end {
			t.reset(s.Func)
			start, end = to, to
		}
		t.apply(r.slice(from, start), enter)
		start = from
		q.giveTally(s, oldest, t)
	}
}

// answerHot slides the frames of a hot key. Previous is the entry before the question's, if there is one.
func (q *question) answerHot(p plan, h *hotKey, previous run) {
	newest := h.newest()
	for i := range p {
		s := &p[i]
		end := newest
		if end > q.at+s.length {
			end = h.latest(q.at + s.length).newest()
		}
		if oldest := end - s.length; s.Func == aggregate.Lag {
			q.giveLag(s, oldest, previous)
		} else {
			q.giveTally(s, oldest, h.tallyOf(p, i, oldest-1, end))
		}
	}
}

func (q *question) giveLag(s *step, oldest int64, previous run) {
	var value event.Value
	if len(previous.entries) > 0 && previous.newest() >= max(oldest, q.horizon) {
		value = previous.entries[0].value.load(previous.text).Clone()
	}
	q.give(s, oldest, value, false)
}

func (q *question) giveTally(s *step, oldest int64, t *tally) {
	value, err := t.result()
	if err == nil && needsNumbers(s.Func) && q.value.box(q.text) != nil {
		_, err = q.value.load(q.text).Number()
	}
	q.give(s, oldest, value, err != nil)
}

// give answers one step, whose frame starts at oldest.
func (q *question) give(s *step, oldest int64, value event.Value, failed bool) {
	a := &q.answers[s.answer]
	a.Event, a.Series, a.Measure = q.event, q.series, int32(s.answer)
	a.Late, a.Partial, a.Failed = oldest < q.promised, oldest < q.since, failed
	a.Value = value
}
