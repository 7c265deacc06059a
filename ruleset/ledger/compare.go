package ledger

import "rulecast/internal/table"

// A Comparison finds the changes that lead from a Ledger to the tables as they were read.
// The Ledger must not change meanwhile.
type Comparison struct {
	ledger  *Ledger
	changes *Changes
	kept    *table.Builder // the Ledger's rows that are still there
	digest  uint64         // of those
}

// Compare starts a Comparison.
func (l *Ledger) Compare() *Comparison {
	return &Comparison{ledger: l, changes: l.NewChanges(), kept: table.New(table.Options{SpillDir: l.set.Options.SpillDir}).Edit()}
}

// Add takes the next row of the tables, as Put returns it.
func (c *Comparison) Add(row Change) {
	known := c.ledger.entry(row.Key).After
	if known != "" {
		c.kept.Put(string(row.Key.Table)+row.Key.Name, nil)
		c.digest += known.Hash()
	}
	if known != row.Row {
		c.changes.Add(row)
	}
}

// Changes ends the Comparison, once every row of all three tables has been added.
func (c *Comparison) Changes() (*Changes, error) {
	if c.digest == c.ledger.digest { // no row is gone
		return c.changes, nil
	}
	kept, err := c.kept.Build()
	if err != nil {
		return nil, err
	}
	for e := range c.ledger.Entries() {
		if _, ok := kept.Get(string(e.Table) + e.Name); !ok && e.After != "" {
			c.changes.Add(Change{Key: e.Key})
		}
	}
	return c.changes, nil
}
