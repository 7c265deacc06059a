// Package show lays out what package audit reads, for a terminal. Times are in UTC.
package show

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"rulecast/internal/console"
	"rulecast/ruleset/audit"
	"rulecast/ruleset/history"
	"rulecast/ruleset/ledger"
)

// Batches writes each batch with its author and changes. In detail it adds the SQL and the place in the binlog.
func Batches(p *console.Page, batches []audit.Batch, inDetail bool) {
	for i, b := range batches {
		if i > 0 {
			p.Blank()
		}
		p.Linef("batch %d  %s  %s  %s", b.ID, b.Status, moment(b.CommittedAt), author(b))
		if b.Source == history.Snapshot && b.Reason != "" {
			p.Block("  why: ", b.Reason)
		}
		if inDetail {
			p.Linef("  binlog: %s:%d  %s", b.BinlogFile, b.BinlogPos, b.GTID)
			if b.Statements != "" {
				p.Block("  sql: ", b.Statements)
			}
			if b.Error != "" {
				p.Block("  error: ", b.Error)
			}
		}
		Changes(p, b.Changes)
		if b.More > 0 {
			p.Linef("  and %s: rulecast history --batch %d --changes 0", console.Count(b.More, "more row"), b.ID)
		}
	}
}

func author(b audit.Batch) string {
	switch {
	case b.Author != "":
		return "by " + b.Author
	case b.Source == history.Snapshot:
		return "read from the tables"
	}
	return "author not recorded"
}

// Changes writes each changed row, and under it the columns as a diff.
func Changes(p *console.Page, changes []audit.Change) {
	for _, c := range changes {
		p.Linef("  %s %s%s", cmp.Or(verbs[c.Op], "rechecked"), ledger.Key{Table: c.Table, Name: c.Key}, outcome(c))
		for _, d := range c.Diff() {
			if d.Before != "" {
				p.Block("    - "+d.Column+": ", d.Before)
			}
			if d.After != "" {
				p.Block("    + "+d.Column+": ", d.After)
			}
		}
		if c.Error != "" {
			p.Block("    ! ", c.Error)
		}
	}
}

var verbs = map[ledger.Op]string{ledger.Inserted: "added", ledger.Updated: "changed", ledger.Deleted: "deleted"}

func outcome(c audit.Change) string {
	var notes []string
	switch {
	case c.Outcome == ledger.Held:
		notes = append(notes, "held")
	case c.Op == "" || c.Outcome == ledger.Unchanged:
		notes = append(notes, "no longer held")
	}
	if c.Version != 0 {
		notes = append(notes, fmt.Sprint("version ", c.Version))
	}
	if notes == nil {
		return ""
	}
	return " (" + strings.Join(notes, ", ") + ")"
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
