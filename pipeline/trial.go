package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// Trial reports whether a rule's condition holds on the last of a sample's events, with windows that
// saw only those. The Set must hold the rule and no lookups, as a sample brings its own lookup values.
// Mode, rollout and schedule play no part. An event without a type has the rule's; one without a time happens now.
func Trial(set *ruleset.Set, rule *ruleset.Rule, events [][]byte) (bool, error) {
	w, err := rehearse(set, rule, events)
	if err != nil {
		return false, err
	}
	return w.hasType(rule.EventType) && w.holds(rule, len(events)-1), nil
}

// Explain evaluates a condition on one event as Trial does, but with the Set's lookups. It tells
// whether the condition holds, and the value of each of its parts.
func Explain(set *ruleset.Set, text string, data []byte) (hit bool, parts []condition.Part, err error) {
	rule, err := set.Compile(ruleset.NewRuleRow("", text))
	if err != nil {
		return false, nil, err
	}
	edit := set.Edit()
	edit.PutRule(rule, 1)
	if set, err = edit.Build(set.Batch); err != nil {
		return false, nil, err
	}
	explanation, err := set.Explain(text)
	if err != nil {
		return false, nil, err
	}
	if len(trim(data)) == 0 {
		return false, nil, event.ErrNotObject
	}
	rule = set.Rule(rule.ID)
	w, err := rehearse(set, rule, [][]byte{data})
	if err != nil {
		return false, nil, err
	}
	hit = w.holds(rule, 0)
	parts = explanation.Parts(w.env)
	for i := range parts {
		parts[i].Value = parts[i].Value.Clone()
	}
	runtime.KeepAlive(set) // values read from its lookups end with it
	return hit, parts, nil
}

// rehearse takes events through the stages before deciding, with empty windows, and enters the last.
func rehearse(set *ruleset.Set, rule *ruleset.Rule, events [][]byte) (*worker, error) {
	if len(events) == 0 {
		return nil, errors.New("it has no events")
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
	var first error
	w.decodeAndAsk(func(i int, err error) { first = cmp.Or(first, fmt.Errorf("event %d: %w", i+1, err)) })
	if first != nil {
		return nil, first
	}
	if err := window.NewShard(window.Options{}).Count(&b.Windows[0].Asks, &b.Windows[0].Answers); err != nil {
		return nil, err
	}
	b.takeAnswers()
	w.enter(len(events) - 1)
	return w, nil
}
