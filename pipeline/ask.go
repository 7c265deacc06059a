package pipeline

import (
	"encoding/binary"
	"slices"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset"
	"rulecast/ruleset/condition"
)

// askWindows writes, for each shard, what its windows must count of a decoded Batch.
func (w *worker) askWindows() {
	b := &w.batch
	w.describeSeries()
	for shard := range b.Windows {
		b.Windows[shard].Asks.Reset(b.Set.Batch, b.firstTime(), w.series)
	}
	for i := range b.subjects {
		if b.subjects[i].event == nil {
			continue
		}
		w.enter(i)
		for n, series := range b.Set.Series {
			if w.hasType(series.EventType) {
				w.askSeries(i, n, series)
			}
		}
	}
}

func (w *worker) describeSeries() {
	set := w.batch.Set
	if w.seriesOf == set {
		return
	}
	w.seriesOf, w.series = set, make([]window.Series, len(set.Series))
	for i, series := range set.Series {
		w.series[i] = window.Series{ID: series.ID, Measures: series.Measures}
	}
}

func (b *Batch) firstTime() int64 {
	if first := slices.IndexFunc(b.subjects, func(s subject) bool { return s.event != nil }); first >= 0 {
		return b.subjects[first].time
	}
	return window.NoTime
}

// hasType reports whether the entered event is of the wanted type. Every event is of type nil.
func (w *worker) hasType(wanted *string) bool {
	if wanted == nil {
		return true
	}
	actual := w.env.Row[w.batch.Set.TypeSlot]
	return !actual.IsNull() && actual.Key() == *wanted
}

func (w *worker) askSeries(record, n int, series *ruleset.Series) {
	b := &w.batch
	w.env.Err = nil
	w.evalKey(series.Keys)
	if !slices.ContainsFunc(w.keyParts, event.Value.IsNull) {
		value := event.FromInt(1)
		if series.Arg != nil {
			value = series.Arg.Eval(&w.env)
		}
		w.packKey()
		b.Windows[window.ShardOf(w.key, len(b.Windows))].Asks.Add(record, n, w.key, w.env.Time, value)
	}
	if w.env.Err != nil {
		for _, slot := range series.Slots {
			b.readingsOf(record)[slot].Failed = true
		}
	}
}

func (w *worker) evalKey(parts []*condition.Expr) {
	w.keyParts = w.keyParts[:0]
	for _, part := range parts {
		w.keyParts = append(w.keyParts, part.Eval(&w.env))
	}
}

// packKey makes one key of its parts. A single part is its plain text, which is what a producer
// that keys by it hashes. Of several, each is followed by its length, so that ("a", "bc") is not ("ab", "c").
func (w *worker) packKey() {
	w.key = w.key[:0]
	for _, part := range w.keyParts {
		start := len(w.key)
		w.key = part.AppendKey(w.key)
		if len(w.keyParts) > 1 {
			w.key = binary.BigEndian.AppendUint32(w.key, uint32(len(w.key)-start))
		}
	}
}
