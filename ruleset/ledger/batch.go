package ledger

import "rulecast/ruleset"

// A Status is the verdict on a batch's own changes.
type Status string

// The values of rule_batches.status.
const (
	Applied  Status = "applied"
	Rejected Status = "rejected"
)

// A RuleBatch is one transaction's changes together with the verdict on them.
type RuleBatch struct {
	ID      int64
	Status  Status
	Error   string // names the bad rows, which only the first batch can have and still be Applied
	Entries Entries

	tried *ruleset.Set // what an Applied proposal would make live
}

// Entries calls visit for each entry, until it fails. It is no slice because it can be millions long.
type Entries func(visit func(Entry) error) error

// An Op says what a batch did to a row of a table.
type Op string

// The values of rule_changes.op. An entry that only gives a new verdict has none.
const (
	Inserted Op = "insert"
	Updated  Op = "update"
	Deleted  Op = "delete"
)

// An Outcome says what became of a row.
type Outcome string

// The values of rule_changes.outcome.
const (
	WentLive  Outcome = "applied"
	Held      Outcome = "held"
	Unchanged Outcome = "unchanged" // no longer held, and what is live already
)

// An Entry says all there is to say about one row as of one batch.
type Entry struct {
	Key
	Op            Op
	Before, After Row   // as in the table; the same if there is no Op
	ChangedIn     int64 // the batch that wrote After
	Outcome       Outcome

	Version  int // the newest that a rule has had, also once it is deleted
	Replaces int // the version of a rule that this entry ends

	// Of a held row:
	Group string
	Live  Row    // what stays live meanwhile
	Error string // empty if the row only waits for others of its group
}

// LiveRow is the row that judges events.
func (e Entry) LiveRow() Row {
	if e.Outcome == Held {
		return e.Live
	}
	return e.After
}

// Gone reports whether nothing of the row is left to remember.
func (e Entry) Gone() bool { return e.After == "" && e.Outcome != Held && e.Version == 0 }

// changed returns the entry, as yet without a verdict, for a batch that writes the row.
func (e Entry) changed(row Row, batch int64) Entry {
	next := e.reopened()
	next.After, next.ChangedIn = row, batch
	switch {
	case e.After == "":
		next.Op = Inserted
	case row == "":
		next.Op = Deleted
	default:
		next.Op = Updated
	}
	return next
}

// reopened returns the entry, as yet without a verdict, for a batch that leaves the row as it is.
func (e Entry) reopened() Entry {
	return Entry{Key: e.Key, Before: e.After, After: e.After, ChangedIn: e.ChangedIn, Version: e.Version, Live: e.LiveRow()}
}

func (e Entry) released() Entry {
	was := e.Live
	e.Live, e.Outcome = "", WentLive
	if e.After == was {
		e.Outcome = Unchanged
	} else if e.Table == Rules {
		if was != "" {
			e.Replaces = e.Version
		}
		if e.After != "" {
			e.Version++
		}
	}
	return e
}

func (e Entry) held(group, fault string) Entry {
	if e.After == "" && e.Live == "" {
		return e.released() // deleted before it was ever live
	}
	e.Outcome, e.Group, e.Error = Held, group, fault
	return e
}
