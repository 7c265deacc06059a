package pipeline

import (
	"time"

	"github.com/cespare/xxhash/v2"

	"rulecast/enrich"
	"rulecast/internal/aggregate"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
)

// A coolingSeries is a rule that has been named in a shard's cooldown asks.
type coolingSeries struct {
	rule  *ruleset.Rule
	shard int
}

func (w *worker) resetCooldowns() {
	b := &w.batch
	clear(w.cooling)
	for shard := range b.Cooldowns {
		b.Cooldowns[shard].Asks.Reset(b.Set.Batch, b.firstTime(), nil)
	}
}

// alert encodes an alert now, while its verdict is at hand. A cooldown may drop it later.
func (w *worker) alert(record int, rule *ruleset.Rule) {
	b := &w.batch
	w.evalAlertKey(rule)
	if rule.CooldownSeconds > 0 {
		w.askCooldown(rule, b.Alerts.Len())
	}
	alert := enrich.Alert{Rule: rule, Source: b.Source(record), Key: w.keyParts}
	b.Alerts.add(record, w.encoder.AppendAlert(b.Alerts.lines, &w.verdict, alert))
}

func (w *worker) evalAlertKey(rule *ruleset.Rule) {
	if len(rule.WindowSlots) > 0 {
		w.evalKey(rule.Condition.Windows[0].Keys)
		return
	}
	w.keyParts = w.keyParts[:0]
	if key := w.env.Row[w.batch.Set.KeySlot]; !key.IsNull() {
		w.keyParts = append(w.keyParts, key)
	}
}

func (w *worker) askCooldown(rule *ruleset.Rule, alert int) {
	key := w.packKey()
	named := coolingSeries{rule: rule, shard: window.ShardOf(key, len(w.batch.Cooldowns))}
	asks := &w.batch.Cooldowns[named.shard].Asks
	series, ok := w.cooling[named]
	if !ok {
		series = asks.AddSeries(window.Series{
			ID:       xxhash.Sum64String(rule.ID),
			Measures: []aggregate.Measure{{Func: aggregate.Cooldown, Length: time.Duration(rule.CooldownSeconds) * time.Second}},
		})
		w.cooling[named] = series
	}
	asks.Add(alert, series, key, w.env.Time, event.FromInt(1))
}

// dropCooledAlerts leaves out the alerts whose cooldown was answered with 0.
func (w *worker) dropCooledAlerts() {
	b := &w.batch
	if len(w.cooling) > 0 {
		w.cooled = blank(w.cooled, b.Alerts.Len())
		for shard := range b.Cooldowns {
			for _, answer := range b.Cooldowns[shard].Answers.Items {
				w.cooled[answer.Event] = answer.Value == event.FromInt(0)
			}
		}
		b.Alerts.drop(w.cooled)
	}
	b.Tally.Alerts = int64(b.Alerts.Len())
}
