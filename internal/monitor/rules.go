package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"rulecast/pipeline"
	"rulecast/ruleset"
)

// mostRules is how many rules each per-rule metric names. rule_status has all the others.
const mostRules = 500

type ruleMetric struct {
	desc *prometheus.Desc
	read func(*ruleset.Counters) float64
}

func newRuleMetric(name, help string, read func(*ruleset.Counters) float64) ruleMetric {
	return ruleMetric{desc: prometheus.NewDesc("rulecast_rule_"+name, help, []string{"rule"}, nil), read: read}
}

var ruleMetrics = []ruleMetric{
	newRuleMetric("hits_total", "Hits, of the rules that have the most.",
		func(c *ruleset.Counters) float64 { return float64(c.Hits.Load()) }),
	newRuleMetric("errors_total", "Events on which a condition erred, of the rules that have the most.",
		func(c *ruleset.Counters) float64 { return float64(c.Errors.Load()) }),
	newRuleMetric("cost_seconds_total", "Time spent on a condition, estimated from a sample, of the rules that take the most.",
		func(c *ruleset.Counters) float64 { return time.Duration(c.Cost.Load()).Seconds() }),
}

type ruleCollector struct {
	rules pipeline.Rules
}

func (ruleCollector) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range ruleMetrics {
		to <- metric.desc
	}
}

func (c ruleCollector) Collect(to chan<- prometheus.Metric) {
	set := c.rules.Current()
	if set == nil {
		return
	}
	type sample struct {
		rule  string
		value float64
	}
	samples := make([]sample, 0, set.RuleCount())
	for _, metric := range ruleMetrics {
		samples = samples[:0]
		for rule := range set.Rules() {
			samples = append(samples, sample{rule.ID, metric.read(rule.Counters)})
		}
		slices.SortFunc(samples, func(a, b sample) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.rule, b.rule)) })
		for _, s := range samples[:min(len(samples), mostRules)] {
			to <- prometheus.MustNewConstMetric(metric.desc, prometheus.CounterValue, s.value, s.rule)
		}
	}
}
