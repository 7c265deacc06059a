package pipeline_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"rulecast/pipeline"
	"rulecast/pipeline/lines"
	"rulecast/ruleset"
)

// BenchmarkAction times all stages on one core, with one rule that hits every event.
func BenchmarkAction(b *testing.B) {
	const events = 50_000
	var input []byte
	for i := range events {
		input = fmt.Appendf(input, `{"order_id":%d,"type":"order","ts":%d,"user_id":"u%d","amount":%d.50,"currency":"EUR","status":"paid",`+
			`"email":"u%d@example.com","ip":"10.1.2.3","card":{"number":"4111111111111111","country":"DE"}}`+"\n",
			i, 1_800_000_000+i/100, i%5000, 1+i%900, i%5000)
	}
	for _, action := range []struct {
		name string
		set  func(*ruleset.RuleRow)
	}{
		{"no-hit", func(r *ruleset.RuleRow) { r.Expr = "amount < 0" }},
		{"tag", func(r *ruleset.RuleRow) { r.Tag = "big" }},
		{"decision", func(r *ruleset.RuleRow) { r.Decision = "review" }},
		{"shadow", func(r *ruleset.RuleRow) { r.Mode = ruleset.Shadow }},
		{"rollout", func(r *ruleset.RuleRow) { r.RolloutPercent = 50 }},
		{"discard", func(r *ruleset.RuleRow) { r.Discard = true }},
		{"alert", func(r *ruleset.RuleRow) { r.Alert = true }},
		{"cooldown", func(r *ruleset.RuleRow) { r.Alert, r.CooldownSeconds = true, 300 }},
		{"remove", func(r *ruleset.RuleRow) { r.Mask = `{"card.number":"remove"}` }},
		{"redact", func(r *ruleset.RuleRow) { r.Mask = `{"card.number":"redact"}` }},
		{"last4", func(r *ruleset.RuleRow) { r.Mask = `{"card.number":"last4"}` }},
		{"hash", func(r *ruleset.RuleRow) { r.Mask = `{"card.number":"hash"}` }},
	} {
		b.Run(action.name, func(b *testing.B) {
			row := ruleset.NewRuleRow("rule", "amount > 0")
			action.set(&row)
			engine := pipeline.Engine{Rules: pipeline.Fixed{Set: newSet(b, row)}, MaskKey: []byte("key"), Traffic: new(pipeline.Traffic)}
			sink := &lines.Sink{Tagged: io.Discard, Alerts: io.Discard, DeadLetters: io.Discard, Traffic: engine.Traffic}
			for b.Loop() {
				source := lines.NewSource("in", bytes.NewReader(input), false)
				require.NoError(b, engine.Run(b.Context(), pipeline.Route{Source: source, Counter: newShards(1), Sink: sink, Depth: 1}))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}
