package pipeline

import "rulecast/ruleset"

// Totals count records by what became of them.
type Totals struct {
	Tagged, Discarded, DeadLetters int64 // each record that is not blank is one of these
	Alerts, Late                   int64
}

func (t *Totals) add(more Totals) {
	t.Tagged += more.Tagged
	t.Discarded += more.Discarded
	t.DeadLetters += more.DeadLetters
	t.Alerts += more.Alerts
	t.Late += more.Late
}

// Judged returns the number of events that met the rules.
func (t *Totals) Judged() int64 { return t.Tagged + t.Discarded }

// A Tally counts work that may yet be aborted, and so is not published.
type Tally struct {
	Totals
	marks []mark
}

// A mark is a rule's hit or error on one event.
type mark struct {
	counters    *ruleset.Counters
	time        int64
	hit, failed bool
}

func (t *Tally) mark(m mark) { t.marks = append(t.marks, m) }

// Add takes in another Tally.
func (t *Tally) Add(more *Tally) {
	t.add(more.Totals)
	t.marks = append(t.marks, more.marks...)
}

// Reset forgets all.
func (t *Tally) Reset() { *t = Tally{marks: t.marks[:0]} }

func (t *Tally) creditRules() {
	for _, m := range t.marks {
		if m.hit {
			m.counters.Hits.Add(1)
			m.counters.LastHit.Store(m.time)
		}
		if m.failed {
			m.counters.Errors.Add(1)
		}
	}
}
