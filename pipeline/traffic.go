package pipeline

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

const (
	// maxTypes bounds the memory that a type field full of ids can take.
	maxTypes = 10_000
	// maxTypeSize is the size in bytes of the longest event_type that a rule can have.
	maxTypeSize = 64 * utf8.UTFMax
	// recentTypes is how many types a worker recognises without the lock.
	recentTypes = 8
)

// Traffic is what an Engine has seen since the process started. The zero Traffic is ready,
// and it is safe for concurrent use.
type Traffic struct {
	mu     sync.RWMutex
	totals Totals
	fields map[string]bool
	types  map[string]bool
}

// Publish counts a Tally whose records are written for good, and resets it.
func (t *Traffic) Publish(tally *Tally) {
	tally.creditRules()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.add(tally.Totals)
	tally.Reset()
}

// Totals returns all that was published.
func (t *Traffic) Totals() Totals {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.totals
}

// Events returns how many events were judged.
func (t *Traffic) Events() int64 {
	totals := t.Totals()
	return totals.Judged()
}

// SawField reports whether some event had a value in a field that rules read, given by its dotted name.
func (t *Traffic) SawField(name string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.fields[name]
}

// SawType reports whether some event had the type, or may have had it, among more types than are kept.
func (t *Traffic) SawType(name string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.types[name] || len(t.types) >= maxTypes
}

func (t *Traffic) remember(seen *map[string]bool, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *seen == nil {
		*seen = map[string]bool{}
	}
	(*seen)[name] = true
}

// A watch is one worker's way to tell Traffic only of what is new.
type watch struct {
	traffic *Traffic
	set     *ruleset.Set
	slots   []bool // by slot of set: told already
	types   []string
}

func (w *watch) observe(b *Batch) {
	width := b.Set.Width
	if !b.Set.SameSlots(w.set) {
		w.slots = nil
	}
	w.set = b.Set
	w.slots = append(w.slots, make([]bool, max(0, width-len(w.slots)))...)
	for slot := range width {
		for at := slot; !w.slots[slot] && at < len(b.rows); at += width {
			if !b.rows[at].IsNull() {
				w.slots[slot] = true
				w.traffic.remember(&w.traffic.fields, b.Set.Path(slot).String())
			}
		}
	}
	for at := b.Set.TypeSlot; at < len(b.rows); at += width {
		w.observeType(b.rows[at])
	}
}

func (w *watch) observeType(value event.Value) {
	if value.IsNull() || value.Size() > maxTypeSize {
		return
	}
	name := value.Key()
	if slices.Contains(w.types, name) {
		return
	}
	if len(w.types) < recentTypes {
		w.types = append(w.types, strings.Clone(name))
	}
	if !w.traffic.SawType(name) {
		w.traffic.remember(&w.traffic.types, strings.Clone(name))
	}
}
