package backtest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"rulecast/enrich"
	"rulecast/pipeline"
	"rulecast/ruleset"
)

// A tally adds up pairs of verdicts, in the order of their events.
type tally struct {
	samples int
	encoder *enrich.Encoder

	events      int64
	first, last int64
	rules       map[string]*ruleTally
	shifts      map[Pair[Outcome]]*Shift
}

type ruleTally struct {
	Rule
	lastHit Pair[int64] // the number of the event
}

func newTally(o Options) *tally {
	t := &tally{
		samples: o.Samples, encoder: enrich.NewEncoder(o.MaskKey), first: math.MaxInt64, last: math.MinInt64,
		rules: map[string]*ruleTally{}, shifts: map[Pair[Outcome]]*Shift{},
	}
	for rule := range o.Before.Rules() {
		t.rules[rule.ID] = &ruleTally{Rule: Rule{ID: rule.ID, Edited: true, Mode: Pair[ruleset.Mode]{Before: rule.Mode}}}
	}
	for rule := range o.After.Rules() {
		r := cmp.Or(t.rules[rule.ID], &ruleTally{Rule: Rule{ID: rule.ID}})
		old := o.Before.Rule(rule.ID)
		r.Edited, r.Mode.After = old == nil || old.Version != rule.Version, rule.Mode
		t.rules[rule.ID] = r
	}
	return t
}

func (t *tally) add(source enrich.Source, before, after *enrich.Verdict) {
	t.events++
	t.first, t.last = min(t.first, after.Time), max(t.last, after.Time)
	t.eachHit(before, func(r *ruleTally) {
		r.Hits.Before++
		r.lastHit.Before = t.events
	})
	t.eachHit(after, func(r *ruleTally) {
		r.Hits.After++
		if r.lastHit.After = t.events; r.lastHit.Before != t.events {
			t.note(&r.Gained, source, after, before)
		}
	})
	t.eachHit(before, func(r *ruleTally) {
		if r.lastHit.After != t.events {
			t.note(&r.Lost, source, before, after)
		}
	})
	for _, rule := range before.Erred {
		t.rules[rule.ID].Errors.Before++
	}
	for _, rule := range after.Erred {
		t.rules[rule.ID].Errors.After++
	}
	if outcomes := (Pair[Outcome]{outcomeOf(before), outcomeOf(after)}); outcomes.Before != outcomes.After {
		if t.shifts[outcomes] == nil {
			t.shifts[outcomes] = &Shift{Pair: outcomes}
		}
		t.note(&t.shifts[outcomes].Events, source, after, before)
	}
}

func (t *tally) eachHit(v *enrich.Verdict, visit func(*ruleTally)) {
	for _, rule := range v.Hits {
		visit(t.rules[rule.ID])
	}
	for _, rule := range v.Shadow {
		visit(t.rules[rule.ID])
	}
}

// note counts an event, and keeps it, as one side would write it, if samples are still wanted.
func (t *tally) note(events *Events, source enrich.Source, shown, other *enrich.Verdict) {
	if events.Count++; len(events.Samples) < t.samples {
		masked := *shown
		masked.Masks = slices.Concat(shown.Masks, other.Masks)
		events.Samples = append(events.Samples, Sample{Source: source.String(), Event: t.encoder.AppendTagged(nil, &masked)})
	}
}

func outcomeOf(v *enrich.Verdict) Outcome {
	outcome := Outcome{Discarded: v.Discarded()}
	if rule := v.Decider(); rule != nil {
		outcome.Decision = rule.Decision
	}
	return outcome
}

func (t *tally) report(before, after pipeline.Totals) *Report {
	r := &Report{
		Events: t.events, Rules: []Rule{}, Decisions: []Shift{},
		Alerts:      Pair[int64]{before.Alerts, after.Alerts},
		Discarded:   Pair[int64]{before.Discarded, after.Discarded},
		DeadLetters: Pair[int64]{before.DeadLetters, after.DeadLetters},
	}
	if t.events > 0 {
		r.From, r.Until = time.UnixMicro(t.first).UTC(), time.UnixMicro(t.last).UTC()
	}
	for rule := range maps.Values(t.rules) {
		r.Rules = append(r.Rules, rule.Rule)
	}
	slices.SortFunc(r.Rules, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(b.impact(), a.impact()), cmp.Compare(b.Hits.After, a.Hits.After), cmp.Compare(a.ID, b.ID))
	})
	for shift := range maps.Values(t.shifts) {
		r.Decisions = append(r.Decisions, *shift)
	}
	slices.SortFunc(r.Decisions, func(a, b Shift) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.String(), b.String()))
	})
	return r
}
