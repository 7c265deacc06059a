package pipeline

import (
	"encoding/binary"
	"slices"

	"rulecast/internal/event"
	"rulecast/pipeline/window"
	"rulecast/ruleset/condition"
)

// askWindows writes, for each shard, what its windows must count of some decoded records.
func (w *worker) askWindows(from, to int) {
	b := &w.batch
	for i := from; i < to; i++ {
		if b.subjects[i].event == nil {
			continue
		}
		w.enter(i)
		for _, group := range w.groups {
			if w.hasType(b.Set.Series[group[0]].EventType) {
				w.askGroup(i, group)
			}
		}
	}
}

func (w *worker) resetAsks() {
	b := &w.batch
	w.describeSeries()
	for shard := range b.Windows {
		b.Windows[shard].Asks.Reset(b.Set.Batch, window.NoTime, w.series)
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
	w.groups = set.SeriesByKey()
}

// dateAsks gives the packs the time of the first event, once that is known.
func (b *Batch) dateAsks() {
	first := b.firstTime()
	for shard := range b.Windows {
		b.Windows[shard].Asks.SetFirst(first)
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

// askGroup asks some series that have the same key.
func (w *worker) askGroup(record int, group []int) {
	b := &w.batch
	w.env.Err = nil
	w.evalKey(b.Set.Series[group[0]].Keys)
	keyErr := w.env.Err
	var key []byte
	var asks *window.Asks
	if !slices.ContainsFunc(w.keyParts, event.Value.IsNull) {
		key = w.packKey()
		asks = &b.Windows[window.ShardOf(key, len(b.Windows))].Asks
	}
	for _, n := range group {
		series := b.Set.Series[n]
		if w.env.Err = keyErr; asks != nil {
			value := event.FromInt(1)
			if series.Arg != nil {
				value = series.Arg.Eval(&w.env)
			}
			asks.Add(record, n, key, w.env.Time, value)
		}
		if w.env.Err != nil {
			for _, slot := range series.Slots {
				b.readingsOf(record)[slot].Failed = true
			}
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
func (w *worker) packKey() []byte {
	if len(w.keyParts) == 1 {
		return w.keyParts[0].KeyBytesIn(&w.key)
	}
	w.key = w.key[:0]
	for _, part := range w.keyParts {
		start := len(w.key)
		w.key = part.AppendKey(w.key)
		w.key = binary.BigEndian.AppendUint32(w.key, uint32(len(w.key)-start))
	}
	return w.key
}
