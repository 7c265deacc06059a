// Package enrich writes what leaves the pipeline:
// the tagged event with its lookups, its alerts, or a dead letter.
//
// An event's bytes are copied, never rendered again, except where a mask applies.
// No input can forge the member that is added, and no masked value survives in it.
package enrich

import (
	"rulecast/internal/event"
	"rulecast/ruleset"
)

// A Reading is one window's answer for one event. The zero Reading is NULL.
type Reading struct {
	Value   event.Value
	Late    bool // the frame reaches behind what is kept
	Partial bool // the window does not cover its length yet
	Failed  bool // the event's key or argument could not be worked out
}

// A Verdict is an event and all that its Set made of it.
type Verdict struct {
	Set     *ruleset.Set
	Event   []byte // one JSON object, with no white space around it
	Shape   event.Shape
	Time    int64
	Lookups [][]byte  // by Set.Lookups; nil where nothing was found
	Windows []Reading // by window slot

	Hits, Shadow []*ruleset.Rule // in ruleset.Order
	Erred        []*ruleset.Rule // in any order; one may have hit all the same
	Masks        []ruleset.Mask
}

// Decider returns the first hit that has a decision, or nil.
func (v *Verdict) Decider() *ruleset.Rule {
	for _, rule := range v.Hits {
		if rule.Decision != "" {
			return rule
		}
	}
	return nil
}

// Discarded reports whether a hit keeps the event out of the tagged output.
func (v *Verdict) Discarded() bool {
	for _, rule := range v.Hits {
		if rule.Discard {
			return true
		}
	}
	return false
}

// Late reports whether some window had already let go of part of the event's frame.
func (v *Verdict) Late() bool {
	for i := range v.Windows {
		if v.Windows[i].Late {
			return true
		}
	}
	return false
}

func (v *Verdict) partial(rule *ruleset.Rule) bool {
	for _, slot := range rule.WindowSlots {
		if v.Windows[slot].Partial {
			return true
		}
	}
	return false
}
