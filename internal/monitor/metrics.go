package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"rulecast/pipeline"
	"rulecast/pipeline/state"
	"rulecast/ruleset/feed"
)

// Metrics are read from their sources when they are scraped, so they cost an event nothing.
type Metrics struct {
	registry     *prometheus.Registry
	factory      promauto.Factory
	commitToLive prometheus.Histogram
}

// NewMetrics returns Metrics that have only the process's own, until Watch.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{registry: registry, factory: promauto.With(registry)}
	m.commitToLive = m.factory.NewHistogram(prometheus.HistogramOpts{
		Name:    "rulecast_commit_to_live_seconds",
		Help:    "Time from a batch's commit in MySQL to its going live here.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
	})
	return m
}

// WentLive notes how long a batch took to go live.
func (m *Metrics) WentLive(took time.Duration) { m.commitToLive.Observe(took.Seconds()) }

// Watch adds the metrics of an instance's parts.
func (m *Metrics) Watch(rules *feed.Feed, traffic *pipeline.Traffic, store *state.Store) {
	m.watchTraffic(traffic)
	m.watchFeed(rules)
	m.registry.MustRegister(ruleCollector{rules: rules})
	m.gauge("state_memory_bytes", "Memory held by windows and cooldowns.", func() int64 { return store.Usage().Memory })
	m.gauge("state_disk_bytes", "Size of the state directory.", func() int64 { return store.Usage().Disk })
	m.gauge("state_keys", "Keys of windows and cooldowns in memory.", func() int64 { return store.Usage().Keys })
}

func (m *Metrics) watchTraffic(traffic *pipeline.Traffic) {
	counter := func(name, help string, labels prometheus.Labels, read func(pipeline.Totals) int64) {
		m.factory.NewCounterFunc(prometheus.CounterOpts{Name: "rulecast_" + name, Help: help, ConstLabels: labels},
			func() float64 { return float64(read(traffic.Totals())) })
	}
	for outcome, read := range map[string]func(pipeline.Totals) int64{
		"tagged":      func(t pipeline.Totals) int64 { return t.Tagged },
		"discarded":   func(t pipeline.Totals) int64 { return t.Discarded },
		"dead_letter": func(t pipeline.Totals) int64 { return t.DeadLetters },
	} {
		counter("events_total", "Input records, by what became of them.", prometheus.Labels{"outcome": outcome}, read)
	}
	counter("alerts_total", "Alerts written.", nil, func(t pipeline.Totals) int64 { return t.Alerts })
	counter("late_events_total", "Events judged on a frame that had partly expired.", nil, func(t pipeline.Totals) int64 { return t.Late })
}

func (m *Metrics) watchFeed(rules *feed.Feed) {
	m.gauge("batch", "Number of the live batch.", func() int64 { return rules.Health().Batch })
	m.gauge("held_rows", "Rows of the rule tables that are held back.", func() int64 { return int64(rules.Health().Held) })
	m.gauge("lag_records", "Input records of this instance's partitions that are not judged yet.", func() int64 {
		if lag := rules.Progress().Lag; lag != nil {
			return *lag
		}
		return 0
	})
	m.gauge("rules_stale", "1 while the rules or a lookup may differ from MySQL.", func() int64 {
		if rules.Health().Err != nil {
			return 1
		}
		return 0
	})
	started := time.Now()
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "rulecast_binlog_heartbeat_age_seconds", Help: "Time since the binlog was last heard from.",
	}, func() float64 {
		if heard := rules.Health().Heard; !heard.IsZero() {
			return time.Since(heard).Seconds()
		}
		return time.Since(started).Seconds()
	})
}

func (m *Metrics) gauge(name, help string, read func() int64) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "rulecast_" + name, Help: help}, func() float64 { return float64(read()) })
}
