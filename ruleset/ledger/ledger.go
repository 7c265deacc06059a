// Package ledger decides what becomes of each change to the rule tables, and keeps the Set that results.
//
// Deciding and applying are apart. Propose gives the verdict on a transaction and changes nothing.
// Apply follows a verdict, whoever gave it, and checks nothing; so all who apply the same batches
// have the same rules. Both cost what the batch changes. Neither knows of MySQL.
package ledger

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"rulecast/ruleset"
)

// A Ledger knows every row of the rule tables as of one batch: what is live, and what is held.
// It is used by one goroutine.
type Ledger struct {
	set *ruleset.Set
	// entries has the newest entry of each rule, lookup and held list row. Other list rows are only in set.
	entries map[Key]Entry
	groups  map[string]*group
	digest  uint64
	// compiled lets Apply reuse the work of the last Propose.
	compiled map[Row]*ruleset.Rule
}

// New returns the Ledger before the first batch.
func New(empty *ruleset.Set) *Ledger {
	return &Ledger{set: empty, entries: map[Key]Entry{}, groups: map[string]*group{}}
}

// Set returns what is live. Its lookups have no rows.
func (l *Ledger) Set() *ruleset.Set { return l.set }

// Digest is the sum of Row.Hash over the rows that the tables should hold.
func (l *Ledger) Digest() uint64 { return l.digest }

// HeldCount is the number of held rows.
func (l *Ledger) HeldCount() int {
	count := 0
	for _, g := range l.groups {
		count += len(g.keys)
	}
	return count
}

// Held returns the held rows, by key.
func (l *Ledger) Held() []Entry {
	var held []Entry
	for _, g := range l.groups {
		for key := range g.keys {
			held = append(held, l.entries[key])
		}
	}
	slices.SortFunc(held, func(a, b Entry) int { return compareKeys(a.Key, b.Key) })
	return held
}

// Entries yields how every known row stands, in no particular order. Of a list row that is not
// held, only Key and After are kept.
func (l *Ledger) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for e := range maps.Values(l.entries) {
			if !yield(e) {
				return
			}
		}
		for row := range l.set.ListRows() {
			key := ListKey(row.List, row.Value)
			if _, held := l.entries[key]; !held && !yield(Entry{Key: key, After: encodeListRow(row)}) {
				return
			}
		}
	}
}

func (l *Ledger) entry(key Key) Entry {
	if e, ok := l.entries[key]; ok {
		return e
	}
	e := Entry{Key: key}
	if key.Table == Lists {
		if row, ok := l.set.ListRow(key.ListValue()); ok {
			e.After = encodeListRow(row)
		}
	}
	return e
}

// Apply brings the Ledger to a batch, given the entries since its last one, oldest first.
// If it fails, nothing has changed.
func (l *Ledger) Apply(batch int64, entries Entries) error {
	builder := l.set.Edit()
	newest, digest, err := l.read(entries, func(e Entry) error { return putListRow(builder, e.Key, e.LiveRow()) })
	if err != nil {
		return err
	}
	var changed []Entry
	for key, e := range newest {
		if was := l.entries[key]; key.Table != Lists && (e.LiveRow() != was.LiveRow() || e.Version != was.Version) {
			changed = append(changed, e)
		}
	}
	if faults := l.stage(builder, changed); len(faults) > 0 {
		return fmt.Errorf("%w: batch %d has %s", ErrIncompatible, batch, faults)
	}
	set, err := builder.Build(batch)
	if err != nil {
		return err
	}
	l.advance(set, newest, digest)
	return nil
}

// Accept is Apply for the Ledger's own last proposal. It builds no second Set.
func (l *Ledger) Accept(batch *RuleBatch) error {
	if batch.tried == nil {
		return l.Apply(batch.ID, batch.Entries)
	}
	newest, digest, err := l.read(batch.Entries, func(Entry) error { return nil })
	if err == nil {
		l.advance(batch.tried, newest, digest)
	}
	return err
}

// read returns the entries that the Ledger keeps, and its next Digest. It shows each list row to a function.
func (l *Ledger) read(entries Entries, listRow func(Entry) error) (newest map[Key]Entry, digest uint64, err error) {
	newest, digest = map[Key]Entry{}, l.digest
	err = entries(func(e Entry) error {
		digest += e.After.Hash() - e.Before.Hash()
		e.Before = ""
		if e.Table != Lists || e.Outcome == Held || l.entries[e.Key].Outcome == Held || newest[e.Key].Outcome == Held {
			newest[e.Key] = e
		}
		if e.Table == Lists {
			return listRow(e)
		}
		return nil
	})
	return newest, digest, err
}

func (l *Ledger) advance(set *ruleset.Set, newest map[Key]Entry, digest uint64) {
	l.set, l.digest, l.compiled = set, digest, nil
	for _, e := range newest {
		l.keep(e)
	}
}

func (l *Ledger) keep(e Entry) {
	if was := l.entries[e.Key]; was.Outcome == Held {
		g := l.groups[was.Group]
		delete(g.keys, e.Key)
		g.hopeless = false
		if len(g.keys) == 0 {
			delete(l.groups, was.Group)
		}
	}
	l.entries[e.Key] = e
	switch {
	case e.Outcome == Held:
		if l.groups[e.Group] == nil {
			l.groups[e.Group] = &group{keys: map[Key]struct{}{}}
		}
		l.groups[e.Group].keys[e.Key] = struct{}{}
	case e.Table == Lists || e.Gone():
		delete(l.entries, e.Key)
	}
}
