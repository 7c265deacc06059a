package pipeline

import (
	"errors"
	"fmt"
	"time"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

// Trial reports whether a rule's condition holds on the last of a sample's events, with windows that
// saw only those. The Set must hold the rule and no lookups, as a sample brings its own lookup values.
// Mode, rollout and schedule play no part. An event without a type has the rule's; one without a time happens now.
func Trial(set *ruleset.Set, rule *ruleset.Rule, events [][]byte) (bool, error) {
	if len(events) == 0 {
		return false, errors.New("it has no events")
	}
	w := newWorker(&Engine{Traffic: new(Traffic)}, 1)
	if rule.EventType != nil {
		w.assumedType = event.FromText(*rule.EventType)
	}
	b := &w.batch
	b.Set = set
	now := time.Now().UnixMicro()
	for _, text := range events {
		b.Records = append(b.Records, Record{Value: text, Time: now})
	}
	b.layOut()
	w.env.Lists = set
	for i := range events {
		if err := w.decodeRecord(i); err != nil {
			return false, fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	w.askWindows()
	if err := window.NewShard(window.Options{}).Count(&b.Windows[0].Asks, &b.Windows[0].Answers); err != nil {
		return false, err
	}
	b.takeAnswers()
	last := len(events) - 1
	w.enter(last)
	return w.hasType(rule.EventType) && w.holds(rule, last), nil
}
