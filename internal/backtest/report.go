package backtest

import (
	"cmp"
	"encoding/json"
	"time"

	"rulecast/ruleset"
)

// A Pair is one thing without the change and with it.
type Pair[T any] struct {
	Before T `json:"before"`
	After  T `json:"after"`
}

// A Report is what a change would have done.
type Report struct {
	Events int64     `json:"events"`
	From   time.Time `json:"from,omitzero"` // the earliest event's time
	Until  time.Time `json:"until,omitzero"`

	Alerts      Pair[int64] `json:"alerts"` // after cooldowns
	Discarded   Pair[int64] `json:"discarded"`
	DeadLetters Pair[int64] `json:"dead_letters"`

	Decisions []Shift `json:"decisions"` // the most frequent first
	Rules     []Rule  `json:"rules"`     // the most affected first
}

// An Outcome is what becomes of an event.
type Outcome struct {
	Decision  string `json:"decision,omitempty"`
	Discarded bool   `json:"discarded,omitempty"`
}

func (o Outcome) String() string {
	switch {
	case o.Discarded && o.Decision != "":
		return o.Decision + " (discarded)"
	case o.Discarded:
		return "(discarded)"
	}
	return cmp.Or(o.Decision, "(none)")
}

// A Shift is the events that go from one Outcome to another.
type Shift struct {
	Pair[Outcome]
	Events
}

func (s Shift) String() string { return s.Before.String() + " -> " + s.After.String() }

// Events are a count, and the first few.
type Events struct {
	Count   int64    `json:"count"`
	Samples []Sample `json:"samples,omitempty"`
}

// A Sample is an event as it would be tagged: without the change if it lost a hit, else with it.
type Sample struct {
	Source string          `json:"source"`
	Event  json.RawMessage `json:"event"`
}

// A Rule's hits include those in shadow mode.
type Rule struct {
	ID     string             `json:"rule"`
	Edited bool               `json:"edited"`
	Mode   Pair[ruleset.Mode] `json:"mode"` // empty where there is no such rule
	Hits   Pair[int64]        `json:"hits"`
	Errors Pair[int64]        `json:"errors"`
	Gained Events             `json:"gained"`
	Lost   Events             `json:"lost"`
}

// impact is 0 for a rule that the change has left alone in every way.
func (r Rule) impact() int64 {
	impact := r.Gained.Count + r.Lost.Count
	if r.Edited || r.Errors.Before != r.Errors.After {
		impact++
	}
	return impact
}
