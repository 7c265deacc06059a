package ledger

import (
	"slices"

	"rulecast/internal/table"
)

// A Change says how a row stands after a transaction. What it was before, the Ledger knows.
type Change struct {
	Key Key
	Row Row // empty: deleted
}

// net sorts changes by key, in place, and keeps each row's last one unless it leaves the row as it was.
func (l *Ledger) net(changes []Change) []Change {
	slices.SortStableFunc(changes, func(a, b Change) int { return compareKeys(a.Key, b.Key) })
	kept := changes[:0]
	for i, change := range changes {
		last := i == len(changes)-1 || changes[i+1].Key != change.Key
		if last && change.Row != l.entry(change.Key).After {
			kept = append(kept, change)
		}
	}
	return kept
}

// A Comparison finds the changes that lead from a Ledger to the tables as they were read.
// The Ledger must not change meanwhile.
type Comparison struct {
	ledger  *Ledger
	changes []Change
	kept    *table.Builder // the Ledger's rows that are still there
}

// Compare starts a Comparison.
func (l *Ledger) Compare() *Comparison {
	return &Comparison{ledger: l, kept: table.New(table.Options{SpillDir: l.set.Options.SpillDir}).Edit()}
}

// Add takes the next row of the tables, as Put returns it.
func (c *Comparison) Add(row Change) {
	known := c.ledger.entry(row.Key).After
	if known != "" {
		c.kept.Put(string(row.Key.Table)+row.Key.Name, nil)
	}
	if known != row.Row {
		c.changes = append(c.changes, row)
	}
}

// Changes ends the Comparison, once every row of all three tables has been added.
func (c *Comparison) Changes() ([]Change, error) {
	kept, err := c.kept.Build()
	if err != nil {
		return nil, err
	}
	for e := range c.ledger.Entries() {
		if _, ok := kept.Get(string(e.Table) + e.Name); !ok && e.After != "" {
			c.changes = append(c.changes, Change{Key: e.Key})
		}
	}
	return c.changes, nil
}
