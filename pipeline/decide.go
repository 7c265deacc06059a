package pipeline

import (
	"slices"
	"time"

	"rulecast/ruleset"
)

// One event in costSample has its rules timed.
const costSample = 509

// decide judges every event of a Batch whose windows are answered, and encodes the results.
func (w *worker) decide() {
	b := &w.batch
	b.takeAnswers()
	w.resetCooldowns()
	for i := range b.subjects {
		b.prefetch(i + 3)
		if next := i + 1; next < len(b.subjects) && b.subjects[next].event != nil {
			b.Set.Expect(b.rowOf(next))
		}
		if b.subjects[i].event != nil {
			w.judge(i)
			w.emit(i)
			if w.keepVerdicts {
				b.keep(i, &w.verdict)
			}
		}
	}
}

func (b *Batch) takeAnswers() {
	for shard := range b.Windows {
		for i := range b.Windows[shard].Answers.Items {
			answer := &b.Windows[shard].Answers.Items[i]
			reading := &b.readingsOf(int(answer.Event))[b.Set.Series[answer.Series].Slots[answer.Measure]]
			reading.Value, reading.Late, reading.Partial = answer.Value, answer.Late, answer.Partial
			if answer.Failed {
				reading.Failed = true
			}
		}
	}
}

// judge makes w.verdict.
func (w *worker) judge(record int) {
	b, v := &w.batch, &w.verdict
	s := &b.subjects[record]
	v.Set, v.Event, v.Shape, v.Time = b.Set, s.event, s.shape, s.time
	v.Lookups, v.Windows = b.lookupsOf(record), b.readingsOf(record)
	v.Hits, v.Shadow, v.Erred, v.Masks = v.Hits[:0], v.Shadow[:0], v.Erred[:0], v.Masks[:0]

	w.enter(record)
	key := w.env.Row[b.Set.KeySlot]
	w.candidates = b.Set.Candidates(&w.env, w.candidates[:0])
	for _, rule := range w.candidates {
		if !rule.Applies(key, s.time) {
			continue
		}
		if hit := w.holds(rule, record); hit || w.env.Err != nil {
			w.note(rule, hit)
		}
	}
	if w.judged++; w.judged%costSample == 0 {
		w.sampleCosts(record)
	}
	if len(v.Hits) > 1 || len(v.Shadow) > 1 {
		slices.SortFunc(v.Hits, ruleset.Order)
		slices.SortFunc(v.Shadow, ruleset.Order)
	}
}

// holds evaluates a rule's condition on the entered record, and leaves any error in w.env.
func (w *worker) holds(rule *ruleset.Rule, record int) bool {
	w.env.Err, w.env.Windows, w.env.FailedWindows = nil, w.env.Windows[:0], w.env.FailedWindows[:0]
	for i, slot := range rule.WindowSlots {
		reading := &w.batch.readingsOf(record)[slot]
		w.env.Windows = append(w.env.Windows, reading.Value)
		if reading.Failed {
			w.env.FailedWindows = append(w.env.FailedWindows, i)
		}
	}
	return rule.Condition.Holds(&w.env)
}

// sampleCosts evaluates the candidates again under a clock, so that other events pay nothing for it.
func (w *worker) sampleCosts(record int) {
	last := time.Now()
	for _, rule := range w.candidates {
		w.holds(rule, record)
		now := time.Now()
		rule.Counters.Cost.Add(int64(now.Sub(last)) * costSample)
		last = now
	}
}

// note takes in a rule that hit or erred. One that erred still masks: it might have hit.
func (w *worker) note(rule *ruleset.Rule, hit bool) {
	v := &w.verdict
	if hit {
		w.batch.Tally.credit(rule.Counters, credit{hits: 1, lastHit: v.Time})
	}
	if w.env.Err != nil {
		w.batch.Tally.credit(rule.Counters, credit{errors: 1})
		v.Erred = append(v.Erred, rule)
	}
	if rule.Mode == ruleset.Shadow {
		if hit {
			v.Shadow = append(v.Shadow, rule)
		}
		return
	}
	v.Masks = append(v.Masks, rule.Masks...)
	if hit {
		v.Hits = append(v.Hits, rule)
	}
}

func (w *worker) emit(record int) {
	b, v := &w.batch, &w.verdict
	if v.Late() {
		b.Tally.Late++
	}
	if v.Discarded() {
		b.Tally.Discarded++
	} else {
		b.Tagged.add(record, w.encoder.AppendTagged(b.Tagged.lines, v))
		b.Tally.Tagged++
	}
	for _, rule := range v.Hits {
		if rule.Alert {
			w.alert(record, rule)
		}
	}
}
