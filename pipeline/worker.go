package pipeline

import (
	"rulecast/enrich"
	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// A worker owns one Batch and the memory that judging it takes.
type worker struct {
	batch   Batch
	env     condition.Env
	scratch event.Scratch
	encoder *enrich.Encoder
	watch   watch

	keepVerdicts bool
	assumedType  event.Value // of events without one; only samples have it

	seriesOf   *ruleset.Set
	series     []window.Series
	groups     [][]int // of series, by key
	lookupKeys event.Keys
	keyParts   []event.Value
	key        []byte
	candidates []*ruleset.Rule
	verdict    enrich.Verdict
	judged     int
	cooling    map[coolingSeries]int
	cooled     []bool // by alert
}

func newWorker(e *Engine, shards int) *worker {
	w := &worker{encoder: enrich.NewEncoder(e.MaskKey), watch: watch{traffic: e.Traffic}, cooling: map[coolingSeries]int{}}
	w.keepVerdicts = e.KeepVerdicts
	w.batch.Windows, w.batch.Cooldowns = make([]Exchange, shards), make([]Exchange, shards)
	return w
}

// enter points the worker's conditions at a record.
func (w *worker) enter(record int) {
	w.env.Row, w.env.Time = w.batch.rowOf(record), w.batch.subjects[record].time
}
