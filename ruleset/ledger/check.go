package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"rulecast/internal/event"
	"rulecast/ruleset"
)

// A Judge reports whether a rule hits the last of some events. The Set has that rule and the lists.
type Judge func(set *ruleset.Set, rule *ruleset.Rule, events [][]byte) (hit bool, err error)

// ErrBadSource marks an error of Checks.Columns as the fault of the lookup.
var ErrBadSource = errors.New("source_table")

// Checks are what a verdict needs from outside.
type Checks struct {
	Judge Judge
	// Columns returns the columns that a lookup loads from its source table. Any error but an
	// ErrBadSource means that it cannot tell now, and ends the proposal.
	Columns func(*ruleset.Lookup) ([]string, error)
	// NoEvents says that the verdict will judge no event, so that a bad mask rule is held like any other.
	NoEvents bool
}

// A trial is a Set with some rows put in as if they were live, and what is wrong with them.
type trial struct {
	*proposal
	set    *ruleset.Set
	rows   []Entry // the rules and lookups among them
	faults faults
	// hopeless says that some row is bad whatever else is live.
	hopeless bool
	readable map[string][]string // by lookup; nil if its source cannot tell
}

// try judges rows on top of what the proposal has let through so far.
func (p *proposal) try(rows iter.Seq[Entry]) (*trial, error) {
	t := &trial{proposal: p, faults: faults{}, readable: map[string][]string{}}
	builder := p.live.Edit()
	for e := range rows {
		if e.Table == Lists {
			t.faults.add(e.Key, putListRow(builder, e.Key, e.After))
		} else {
			t.rows = append(t.rows, e.released())
		}
	}
	if p.changes.err != nil {
		return nil, p.changes.err
	}
	maps.Copy(t.faults, p.ledger.stage(builder, t.rows))
	t.hopeless = len(t.faults) > 0
	var err error
	if t.set, err = builder.Build(p.id); err != nil {
		return nil, err
	}

	for _, e := range t.rows {
		switch {
		case t.faults[e.Key] != "":
		case e.Table == Rules && e.After != "":
			err = t.checkRule(e.Key)
		case e.Table == Lookups && e.After != "":
			err = t.checkLookup(e.Key)
		case e.Table == Lookups && e.Outcome == WentLive:
			t.faults.add(e.Key, t.checkUnread(e.Name))
		}
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// The checks return an error only if they could not be made.

func (t *trial) checkRule(key Key) error {
	rule := t.set.Rule(key.Name)
	if rule.Mode == ruleset.Off {
		return nil
	}
	for _, list := range rule.Condition.Lists {
		if t.set.ListLen(list) == 0 {
			t.faults.add(key, fmt.Errorf("the list %q has no rows: check its name, or add them", list))
		}
	}
	for _, path := range rule.Fields() {
		if err := t.checkRead(key, path); err != nil {
			return err
		}
	}
	if t.faults[key] == "" {
		t.faults.add(key, t.checkSamples(rule))
	}
	return nil
}

// checkRead blames the reader for a path that leads into a lookup, but to no column of it.
func (t *trial) checkRead(reader Key, path event.Path) error {
	lookup := t.set.Lookup(path[0])
	if lookup == nil {
		// Otherwise the event's own field would pass for the lookup's column.
		if t.awaited(Key{Lookups, path[0]}) {
			t.faults.add(reader, fmt.Errorf("reads the lookup %q, which is held", path[0]))
		}
		return nil
	}
	columns, err := t.columns(lookup)
	if len(path) > 1 && columns != nil && !slices.Contains(columns, path[1]) {
		t.faults.add(reader, fmt.Errorf("the lookup %q has no column %q: it has %s", path[0], path[1], strings.Join(columns, ", ")))
	}
	if errors.Is(err, ErrBadSource) {
		return nil
	}
	return err
}

func (t *trial) columns(lookup *ruleset.Lookup) ([]string, error) {
	if known := t.readable[lookup.Name]; known != nil {
		return known, nil
	}
	loaded, err := t.checks.Columns(lookup)
	if err != nil {
		return nil, err
	}
	t.readable[lookup.Name] = Readable(lookup, loaded)
	return t.readable[lookup.Name], nil
}

// Readable returns what conditions may read of a lookup: the columns it loads, and whatever else its defaults name.
func Readable(lookup *ruleset.Lookup, loaded []string) []string {
	var defaults map[string]json.RawMessage
	_ = json.Unmarshal(lookup.Defaults, &defaults) // they are an object, or there are none
	columns := slices.AppendSeq(append([]string{}, loaded...), maps.Keys(defaults))
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (t *trial) checkSamples(rule *ruleset.Rule) error {
	samples, err := rule.Samples()
	if err != nil || len(samples) == 0 {
		return err
	}
	alone, err := t.set.Only(rule)
	if err != nil {
		return err
	}
	for _, sample := range samples {
		events := make([][]byte, len(sample.Events))
		for i, data := range sample.Events {
			events[i] = data
		}
		switch hit, err := t.checks.Judge(alone, alone.Rule(rule.ID), events); {
		case err != nil:
			return fmt.Errorf("%s: %w", sample.Name, err)
		case sample.Match && !hit:
			return fmt.Errorf("%s does not match", sample.Name)
		case hit && !sample.Match:
			return fmt.Errorf("%s matches", sample.Name)
		}
	}
	return nil
}

func (t *trial) checkLookup(key Key) error {
	lookup := t.set.Lookup(key.Name)
	t.faults.add(key, t.set.CheckLookup(key.Name))
	columns, err := t.columns(lookup)
	if errors.Is(err, ErrBadSource) {
		t.faults.add(key, err)
		return nil
	}
	if err != nil {
		return err
	}
	for _, column := range t.set.ColumnsRead(key.Name) {
		if slices.Contains(columns, column) {
			continue
		}
		// A rule that comes with the lookup is itself to blame.
		for rule := range t.set.ColumnReaders(key.Name, column) {
			if old := t.live.Rule(rule.ID); old != nil && old.Version == rule.Version {
				t.faults.add(key, fmt.Errorf("has no column %q, which the rule %q reads", column, rule.ID))
				break
			}
		}
	}
	for other, path := range t.keyReads() {
		if other == lookup {
			if err := t.checkRead(key, path); err != nil {
				return err
			}
		} else if path[0] == key.Name && len(path) > 1 && !slices.Contains(columns, path[1]) && t.live.Lookup(other.Name) != nil {
			t.faults.add(key, fmt.Errorf("has no column %q, which the lookup %q reads", path[1], other.Name))
		}
	}
	return nil
}

// checkUnread fails if a deleted lookup is still needed.
func (t *trial) checkUnread(name string) error {
	for rule := range t.set.LookupReaders(name) {
		return fmt.Errorf("cannot be removed while the rule %q reads it", rule.ID)
	}
	for other, path := range t.keyReads() {
		if path[0] == name {
			return fmt.Errorf("cannot be removed while the lookup %q reads it", other.Name)
		}
	}
	return nil
}

// keyReads yields what each lookup's event_field reads under names other than its own.
func (t *trial) keyReads() iter.Seq2[*ruleset.Lookup, event.Path] {
	return func(yield func(*ruleset.Lookup, event.Path) bool) {
		for _, lookup := range t.set.Lookups {
			for _, slot := range lookup.Key.Slots {
				if path := t.set.Path(slot); path[0] != lookup.Name && !yield(lookup, path) {
					return
				}
			}
		}
	}
}
