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

// A Tally counts work that may yet be aborted, and so is not published. It grows with the rules that hit, not with their hits.
type Tally struct {
	Totals
	credits map[*ruleset.Counters]credit
}

// A credit is what one rule's Counters have yet to get.
type credit struct{ hits, errors, lastHit int64 }

func (t *Tally) credit(to *ruleset.Counters, more credit) {
	if t.credits == nil {
		t.credits = map[*ruleset.Counters]credit{}
	}
	c := t.credits[to]
	if more.hits > 0 {
		c.lastHit = more.lastHit
	}
	t.credits[to] = credit{c.hits + more.hits, c.errors + more.errors, c.lastHit}
}

// Add takes in the Tally of later work.
func (t *Tally) Add(more *Tally) {
	t.add(more.Totals)
	for counters, c := range more.credits {
		t.credit(counters, c)
	}
}

// Reset forgets all.
func (t *Tally) Reset() {
	t.Totals = Totals{}
	clear(t.credits)
}

func (t *Tally) creditRules() {
	for counters, c := range t.credits {
		if c.hits > 0 {
			counters.Hits.Add(c.hits)
			counters.LastHit.Store(c.lastHit)
		}
		counters.Errors.Add(c.errors)
	}
}
